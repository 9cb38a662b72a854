/** The sidebar: the class posterior, the findings, and the value of information of features. */

import { createCard } from "./card";
import type { LiveModel } from "./data";
import {
  createButton,
  createHtml,
  createOptions,
  findTopIndices,
  formatPercent,
  getById,
} from "./dom";
import type { EvidenceState } from "./evidence";

const MAX_SUGGESTIONS = 5;
const MIN_INFORMATION_GAIN = 1e-12; // nats

export function initFindings(
  evidence: EvidenceState,
  live: LiveModel,
  reveal: (variable: number) => void,
): void {
  const target = live.variables.length - 1;
  const { name, states } = live.variables[target];
  getById("answer").append(
    createCard(evidence, target, createHtml("strong", { title: name }, [name])),
  );

  const examples = getById<HTMLSelectElement>("examples");
  const labels = live.examples.map((example) => example.label);
  examples.append(...createOptions(labels, "Start from an example…"));
  examples.addEventListener("change", () => {
    const selectedValue = examples.value;
    evidence.replaceAll(live.examples[Number(selectedValue)]?.codes);
    examples.value = selectedValue;
  });
  for (const link of document.querySelectorAll<HTMLElement>("[data-example]")) {
    link.addEventListener("click", () => {
      examples.value = `${link.dataset.example}`;
      examples.dispatchEvent(new Event("change"));
    });
  }
  getById("clear-all").addEventListener("click", () => evidence.replaceAll());

  evidence.subscribe(() => {
    const chips = createFindingChips(evidence);
    const probabilities = evidence.getPosterior(target);
    const [best] = findTopIndices(probabilities, 1);
    examples.value = "-1";
    getById("findings").replaceChildren(...chips);
    getById<HTMLButtonElement>("clear-all").disabled = chips.length === 0;
    getById("impossible").hidden = evidence.isPossible;
    getById("announcement").textContent = evidence.isPossible
      ? `${states[best]}: ${formatPercent(probabilities[best])}`
      : "";
    getById("suggestions").replaceChildren(...createSuggestions(evidence, reveal));
  });
}

function createFindingChips(evidence: EvidenceState): HTMLElement[] {
  return evidence.variables.flatMap(({ name, states }, variable) => {
    if (evidence.codes[variable] < 0) return [];
    const value = evidence.inputTexts.get(variable) || states[evidence.codes[variable]];
    const text = createHtml("span", {}, [`${name}: `, createHtml("b", {}, [value])]);
    return createButton({ class: "chip", title: `Clear ${name}` }, [text], () => {
      evidence.set(variable, -1);
      getById("findings").focus({ preventScroll: true });
    });
  });
}

function createSuggestions(
  evidence: EvidenceState,
  reveal: (variable: number) => void,
): HTMLElement[] {
  const nats = evidence.computeInformationGains();
  const best = findTopIndices(nats, MAX_SUGGESTIONS).filter(
    (variable) => nats[variable] > MIN_INFORMATION_GAIN,
  );
  best.sort((a, b) => nats[b] - nats[a]);
  return best.map((variable) => {
    const { name } = evidence.variables[variable];
    const parts = [
      createHtml("i", { style: `transform:scaleX(${nats[variable] / nats[best[0]]})` }),
      createHtml("span", {}, [name]),
      createHtml("b", {}, [nats[variable] < 0.0005 ? "<0.001" : nats[variable].toFixed(3)]),
    ];
    const attributes = { class: "state", title: name, "data-nats": nats[variable] };
    return createButton(attributes, parts, () => reveal(variable));
  });
}
