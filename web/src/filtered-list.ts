/** A collapsible list of features, filtered by a search query. */

import { formatCount, onPrint } from "./dom";

const COLLAPSED_LENGTH = 12;

export function matchesQuery(name: string, query: string): boolean {
  const normalize = (text: string) => text.toLowerCase().replace(/[\s_-]+/g, " ");
  return normalize(name).includes(normalize(query.trim()));
}

/** Return a function that filters `names` by a query, and passes the indices to `show`. */
export function createFilteredList(
  names: string[],
  expandButton: HTMLElement,
  show: (indices: number[]) => void,
): (query: string) => void {
  let lastQuery = "";
  let isExpanded = false;
  const filter = (query: string) => {
    lastQuery = query;
    const matchingIndices = [...names.keys()].filter((index) => matchesQuery(names[index], query));
    const isTruncated = !isExpanded && matchingIndices.length > 2 * COLLAPSED_LENGTH;
    expandButton.hidden = !isTruncated;
    expandButton.textContent = `Show all ${formatCount(matchingIndices.length)}`;
    show(isTruncated ? matchingIndices.slice(0, COLLAPSED_LENGTH) : matchingIndices);
  };
  expandButton.addEventListener("click", () => {
    isExpanded = true;
    filter(lastQuery);
  });
  onPrint(
    () => show([...names.keys()]),
    () => filter(lastQuery),
  );
  filter("");
  return filter;
}
