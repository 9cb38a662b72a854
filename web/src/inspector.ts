/** The tables of the selected variable, and of all variables when printing. */

import type { PageData, Table, VariableDetail } from "./data";
import { createHtml, createOptions, getById, onPrint } from "./dom";
import { renderPaginatedTable, renderStaticTable } from "./table";

export const PRINT_WIDTH = 660; // pixels

/** Initialize the tables section, and return a function that selects a variable in it. */
export function initInspector({
  details,
  order,
}: PageData): (variable: number, scroll: boolean) => void {
  const [menu, panel] = [getById<HTMLSelectElement>("inspected"), getById("panel")];
  const printContainer = getById("print-tables");
  const draw = () => {
    const width = panel.clientWidth;
    panel.replaceChildren(
      ...renderDetail(details[Number(menu.value)], (table) => renderPaginatedTable(table, width)),
    );
  };
  menu.append(...createOptions(details.map((detail) => detail.name)));
  menu.value = `${order[0] ?? 0}`;
  menu.addEventListener("change", draw);
  onWidthChange(panel, draw);
  onPrint(
    () => {
      if (printContainer.firstChild) return;
      for (const detail of [details.length - 1, ...order].map((variable) => details[variable])) {
        const heading = createHtml("h3", {}, [detail.name]);
        printContainer.append(
          createHtml("div", {}, [
            heading,
            ...renderDetail(detail, (table) => renderStaticTable(table, PRINT_WIDTH)),
          ]),
        );
      }
    },
    () => printContainer.replaceChildren(),
  );
  return (variable, scroll) => {
    menu.value = `${variable}`;
    draw();
    if (scroll) getById("tables").scrollIntoView({ block: "nearest" });
  };
}

/** Call `draw` now, and whenever the width of a visible `element` changes. */
export function onWidthChange(element: HTMLElement, draw: () => void): void {
  let width = element.clientWidth;
  addEventListener("resize", () => {
    if (!element.clientWidth || element.clientWidth === width) return;
    width = element.clientWidth;
    draw();
  });
  draw();
}

function renderDetail(
  { table, effect, notes }: VariableDetail,
  draw: (table: Table) => Node,
): Node[] {
  const tables = [table, effect?.table].flatMap((entry) => (entry ? draw(entry) : []));
  return [...notes.map((note) => createHtml("p", {}, [note])), ...tables];
}
