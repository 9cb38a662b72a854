/** A chart of each feature's effect on the log odds. */

import type { Effect, PageData } from "./data";
import {
  createButton,
  createHtml,
  findTopIndices,
  formatCount,
  formatPercent,
  getById,
  range,
} from "./dom";
import { createFilteredList } from "./filtered-list";
import { formatSigned, getHeatStyle } from "./table";

const MAX_STATES = 12;
const MAX_CLASSES = 30;

export function initEffects(data: PageData, inspect: (variable: number, scroll: boolean) => void) {
  const { details, order, effectLimit } = data;
  const chartCache: HTMLElement[] = [];
  const createChart = (variable: number) => {
    const { name, importance, effect } = details[variable];
    const header = createHtml("header", {}, [
      createButton({ title: `${name}: show its table` }, [name], () => inspect(variable, true)),
      createHtml("span", { title: "Importance" }, [formatPercent(importance)]),
    ]);
    const style = `--importance:${importance / (details[order[0]].importance || 1)}`;
    return createHtml("div", { class: "effect", style }, [
      header,
      ...(effect ? createChartBody(effect, effectLimit) : []),
    ]);
  };
  const names = order.map((variable) => details[variable].name);
  const filter = createFilteredList(names, getById("more-effects"), (indices) => {
    for (const index of indices) chartCache[index] ??= createChart(order[index]);
    getById("effects").replaceChildren(...indices.map((index) => chartCache[index]));
  });
  const search = getById<HTMLInputElement>("search-effects");
  search.addEventListener("input", () => filter(search.value));
}

function createChartBody(effect: Effect, effectLimit: number): HTMLElement[] {
  const { keys, columns, values } = effect.table;
  const { states } = keys[0];
  const getEffect = (state: number, column = 0) => values[state * columns.length + column] ?? 0;
  const contiguousCount =
    effect.binCount > (columns.length > 1 ? 1 : MAX_STATES) ? effect.binCount : 0;
  const weights = effect.frequencies ?? states.map((_, state) => Math.abs(getEffect(state)));
  const displayedStates = contiguousCount
    ? range(states.length)
    : findTopIndices(weights, MAX_STATES);
  const notes = [
    ...(displayedStates.length < states.length
      ? [`${displayedStates.length} of ${formatCount(states.length)} states`]
      : []),
    ...(columns.length > MAX_CLASSES ? [`${MAX_CLASSES} of ${columns.length} classes`] : []),
  ].map((note) => createHtml("p", {}, [`${note}; its table has them all.`]));
  const ends = [states[0], states[contiguousCount - 1]].map((state) =>
    createHtml("span", {}, [state]),
  );
  const axis = contiguousCount ? [createHtml("div", { class: "ends" }, ends)] : [];
  const formatTooltip = (state: number, column = 0) =>
    `${states[state]}: ${formatSigned(getEffect(state, column))}`;

  if (columns.length > 1) {
    const classRows = columns.slice(0, MAX_CLASSES).map((label, column) => {
      const cells = displayedStates.map((state) =>
        createHtml("i", {
          title: formatTooltip(state, column),
          style: getHeatStyle(getEffect(state, column) / effectLimit),
        }),
      );
      return createHtml("div", {}, [createHtml("span", { title: label }, [label]), ...cells]);
    });
    const labels = displayedStates.map((state) =>
      createHtml("em", { title: states[state] }, [states[state]]),
    );
    const footer = contiguousCount
      ? axis
      : [createHtml("div", { class: "labels" }, [createHtml("span"), ...labels])];
    return [createHtml("div", { class: "heat" }, [...classRows, ...footer]), ...notes];
  }
  const createBar = (state: number) => {
    const size = Math.min(Math.abs(getEffect(state)) / effectLimit, 1);
    return createHtml("i", {
      class: getEffect(state) < 0 ? "down" : "up",
      style: `--size:${size}`,
    });
  };
  const createStateRow = (state: number) =>
    createHtml("div", { class: "line", title: formatTooltip(state) }, [
      createHtml("span", {}, [states[state]]),
      createHtml("div", {}, [createBar(state)]),
      createHtml("b", {}, [formatSigned(getEffect(state))]),
    ]);
  if (!contiguousCount) return [...displayedStates.map(createStateRow), ...notes];
  const steps = range(contiguousCount).map((state) =>
    createHtml("div", { title: formatTooltip(state) }, [createBar(state)]),
  );
  const heights = range(contiguousCount).map((state) => getEffect(state));
  const [min, max] = [Math.min(...heights), Math.max(...heights)];
  const rangeText = `From ${formatSigned(min)} to ${formatSigned(max)}`;
  return [
    createHtml("div", { class: "steps" }, steps),
    ...axis,
    ...displayedStates.slice(contiguousCount).map(createStateRow),
    createHtml("p", {}, [rangeText]),
  ];
}
