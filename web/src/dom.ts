/** DOM helpers. Strings only ever become text nodes or attributes, never markup. */

type Attributes = Record<string, string | number>;
type Child = Node | string;

function populateElement<T extends Element>(
  element: T,
  attributes: Attributes,
  children: Child[],
): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  for (const child of children) element.append(child);
  return element;
}

export function createHtml<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  children: Child[] = [],
): HTMLElementTagNameMap[Tag] {
  return populateElement(document.createElement(tag), attributes, children);
}

export function createSvg(
  tag: string,
  attributes: Attributes = {},
  children: Child[] = [],
): SVGElement {
  return populateElement(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

export function createButton(attributes: Attributes, children: Child[], onClick: () => void) {
  const element = createHtml("button", { type: "button", ...attributes }, children);
  element.addEventListener("click", onClick);
  return element;
}

export function createOptions(labels: string[], placeholder?: string): HTMLOptionElement[] {
  const elements = labels.map((label, index) => new Option(label, `${index}`));
  return placeholder === undefined ? elements : [new Option(placeholder, "-1"), ...elements];
}

export function getById<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

/** Return the indices of the `limit` largest `values`, in ascending order of index. */
export function findTopIndices(values: ArrayLike<number>, limit: number): number[] {
  const indices = range(values.length).sort((a, b) => values[b] - values[a]);
  return indices.slice(0, limit).sort((a, b) => a - b);
}

/** Format `probability` as a percentage, never rounding it to 0% or 100%. */
export function formatPercent(probability: number): string {
  if (Number.isNaN(probability)) return "–";
  if (probability > 0 && probability < 0.0005) return "<0.1%";
  if (probability >= 0.9995 && probability < 1) return ">99.9%";
  return probability === 0 || probability === 1
    ? `${100 * probability}%`
    : `${(100 * probability).toFixed(1)}%`;
}

export function formatCount(value: number): string {
  return value.toLocaleString("en-US");
}

/** Call `before` when printing starts, and `after` when it ends. */
export function onPrint(before: () => void, after: () => void): void {
  addEventListener("beforeprint", before);
  addEventListener("afterprint", after);
  matchMedia("print").addEventListener("change", ({ matches }) => (matches ? before() : after()));
}
