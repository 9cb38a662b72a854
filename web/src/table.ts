/** Table rendering: rows are paginated, and columns that overflow wrap into further blocks. */

import type { Table } from "./data";
import { createButton, createHtml, createOptions, formatCount, range } from "./dom";

const PAGE = { rows: 50, entries: 4000 };
const PRINTED_ENTRIES = 50_000;
const INFINITY_SENTINEL = 1e9; // JSON has no infinity
const PADDING = 16;
const measuringContext = createHtml("canvas").getContext("2d") as CanvasRenderingContext2D;

export function formatSigned(value: number): string {
  const size = Math.abs(value) >= INFINITY_SENTINEL ? "∞" : Math.abs(value).toFixed(2);
  return size === "0.00" ? size : `${value < 0 ? "−" : "+"}${size}`;
}

/** Return a background style: blue for a positive `intensity`, orange for a negative one. */
export function getHeatStyle(intensity: number): string {
  const opacity = Math.min(Math.abs(intensity), 1).toFixed(2);
  return `background:rgb(var(${intensity < 0 ? "--down" : "--up"}) / ${opacity})`;
}

/** Render `table` with pagination and row filters, within `width` pixels. */
export function renderPaginatedTable(table: Table, width: number): HTMLElement {
  const all = range(table.values.length / table.columns.length);
  const size = Math.max(1, Math.min(PAGE.rows, Math.floor(PAGE.entries / table.columns.length)));
  const [body, status] = [createHtml("div"), createHtml("span", { role: "status" })];
  let rows = all;
  let start = 0;
  const showPage = (to: number) => {
    start = to;
    body.replaceChildren(...renderBlocks(table, rows.slice(start, start + size), width));
    const [first, last] = [start + 1, Math.min(start + size, rows.length)].map(formatCount);
    status.textContent = `Rows ${first}–${last} of ${formatCount(rows.length)}`;
    back.disabled = start === 0;
    next.disabled = start + size >= rows.length;
  };
  const back = createButton({}, ["Previous"], () => showPage(start - size));
  const next = createButton({}, ["Next"], () => showPage(start + size));
  const filters = table.keys.map(({ name, states }) =>
    createHtml(
      "select",
      { "aria-label": `Rows by ${name}` },
      createOptions(states, `${name}: any`),
    ),
  );
  const controls = createHtml("div", { class: "controls" }, [...filters, back, next, status]);
  controls.addEventListener("change", () => {
    const selectedStates = filters.map((filter) => Number(filter.value));
    rows = all.filter((row) =>
      decodeRowKeys(table, row).every(
        (state, key) => selectedStates[key] < 0 || selectedStates[key] === state,
      ),
    );
    showPage(0);
  });
  controls.hidden = all.length <= size;
  showPage(0);
  return createHtml("figure", {}, [createHtml("figcaption", {}, [table.caption]), controls, body]);
}

/** Render `table` without pagination, up to `PRINTED_ENTRIES`; the caption notes truncation. */
export function renderStaticTable(table: Table, width: number): HTMLElement {
  const total = table.values.length / table.columns.length;
  const printedCount = Math.min(total, Math.ceil(PRINTED_ENTRIES / table.columns.length));
  const truncationNote =
    printedCount < total
      ? ` (the first ${formatCount(printedCount)} of ${formatCount(total)} rows)`
      : "";
  const caption = createHtml("figcaption", {}, [table.caption + truncationNote]);
  return createHtml("figure", {}, [caption, ...renderBlocks(table, range(printedCount), width)]);
}

function decodeRowKeys({ keys }: Table, row: number): number[] {
  const states: number[] = [];
  for (let key = keys.length - 1, rest = row; key >= 0; key--) {
    states[key] = rest % keys[key].states.length;
    rest = Math.floor(rest / keys[key].states.length);
  }
  return states;
}

/** Return the column width in pixels that fits each of `texts` on one line. */
function measureColumnWidth(texts: string[], weight = 600): number {
  measuringContext.font = `${weight} 13px ${getComputedStyle(document.body).fontFamily}`;
  // The table's digits are all as wide as a zero.
  const widths = texts.map((text) => measuringContext.measureText(text.replace(/\d/g, "0")).width);
  return PADDING + Math.ceil(widths.reduce((maxWidth, width) => Math.max(maxWidth, width), 8));
}

function renderBlocks(table: Table, rows: number[], width: number): HTMLElement[] {
  const { keys, columns, values } = table;
  const maxKeyWidth = Math.min(220, (0.6 * width) / keys.length);
  const keyWidths = keys.map(({ name, states }) =>
    Math.min(maxKeyWidth, measureColumnWidth([name, ...states])),
  );
  const keysWidth = keyWidths.reduce((sum, columnWidth) => sum + columnWidth, 0);
  const rowValues = rows.map((row) =>
    values.slice(row * columns.length, (row + 1) * columns.length),
  );
  const valueWidth = measureColumnWidth(
    [...new Set(rowValues.flat().map((value) => formatValue(table, value)))],
    400,
  );
  // Headings wrap before columns do, down to the width of their longest word.
  const wordWidth = Math.min(
    110,
    measureColumnWidth(columns.flatMap((column) => column.split(/[\s/-]/))),
  );
  const evenWidth = Math.min(
    170,
    measureColumnWidth(columns),
    Math.floor((width - keysWidth) / columns.length),
  );
  const columnWidth = Math.max(valueWidth, wordWidth, evenWidth);
  const blockCount = Math.ceil(
    columns.length / Math.max(1, Math.floor((width - keysWidth) / columnWidth)),
  );
  const columnsPerBlock = Math.ceil(columns.length / blockCount);
  const createHeading = (name: string, pixels: number, kind: string) =>
    createHtml("th", { scope: "col", class: kind, style: `width:${pixels}px` }, [name]);
  return range(Math.ceil(columns.length / columnsPerBlock)).map((block) => {
    const span = [block * columnsPerBlock, (block + 1) * columnsPerBlock];
    const names = columns.slice(...span);
    const head = createHtml("tr", {}, [
      ...keys.map(({ name }, key) => createHeading(name, keyWidths[key], "key")),
      ...names.map((name) => createHeading(name, columnWidth, "")),
    ]);
    const body = rows.map((row, index) => {
      const total = rowValues[index].reduce<number>((sum, value) => sum + (value ?? 0), 0);
      return createHtml("tr", {}, [
        ...decodeRowKeys(table, row).map((state, key) =>
          createHtml("th", { scope: "row", class: "key" }, [keys[key].states[state]]),
        ),
        ...rowValues[index].slice(...span).map((value) => createCell(table, value, total)),
      ]);
    });
    const style = `width:${keysWidth + columnWidth * names.length}px`;
    return createHtml("table", { style }, [
      createHtml("thead", {}, [head]),
      createHtml("tbody", {}, body),
    ]);
  });
}

function formatValue({ kind }: Table, value: number | null): string {
  if (value === null) return "–";
  if (kind === "probability") return value.toFixed(3);
  if (kind === "effect") return formatSigned(value);
  return kind === "count" ? formatCount(value) : `${Number(value.toPrecision(4))}`;
}

function createCell(table: Table, value: number | null, total: number): HTMLElement {
  const maxValue = { probability: 1, effect: 3, count: total || 1, number: Infinity }[table.kind];
  const style = getHeatStyle(0.6 * Math.max(-1, Math.min(1, (value ?? 0) / maxValue)));
  return createHtml("td", { style }, [formatValue(table, value)]);
}
