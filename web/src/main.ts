import type { PageData } from "./data";
import { getById, onPrint } from "./dom";
import { initEffects } from "./effects";
import { EvidenceState } from "./evidence";
import { initFindings } from "./findings";
import { initInspector, onWidthChange, PRINT_WIDTH } from "./inspector";
import { NetworkView } from "./network";
import { renderPaginatedTable, renderStaticTable } from "./table";
import { initThreshold } from "./threshold";

const data: PageData = JSON.parse(getById("data").textContent ?? "");
const { live, evaluation } = data;
const inspect = initInspector(data);
const evidence = live && new EvidenceState(live);
const network = new NetworkView(data, evidence, inspect);
if (evidence && live) initFindings(evidence, live, (variable) => network.reveal(variable));
initEffects(data, inspect);

if (evaluation) {
  const container = getById("confusion");
  const draw = () =>
    container.replaceChildren(renderPaginatedTable(evaluation.confusion, container.clientWidth));
  onWidthChange(container, draw);
  onPrint(
    () => container.replaceChildren(renderStaticTable(evaluation.confusion, PRINT_WIDTH)),
    draw,
  );
  if (evaluation.curves.length) initThreshold(evaluation.curves);
}

// In a notebook's srcdoc iframe, a fragment link would navigate to the notebook's URL.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = getById(`${link.getAttribute("href")}`.slice(1));
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  });
}
