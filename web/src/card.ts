/** One variable's card: its posterior as bars, each of which sets or clears a finding. */

import {
  createButton,
  createHtml,
  createOptions,
  findTopIndices,
  formatCount,
  formatPercent,
  range,
} from "./dom";
import type { EvidenceState } from "./evidence";

type Update = (probabilities: number[], code: number) => void;

export function createCard(
  evidence: EvidenceState,
  variable: number,
  heading: HTMLElement,
): HTMLElement {
  const { name, form, unit } = evidence.variables[variable];
  const label = { class: "clear", "aria-label": `Clear ${name}`, title: "Clear" };
  const element = createHtml(
    "div",
    { class: "card", role: "group", "aria-label": name, "data-variable": variable },
    [
      createHtml("header", {}, [
        heading,
        createButton(label, ["×"], () => evidence.set(variable, -1)),
      ]),
    ],
  );
  element.classList.toggle("target", variable === evidence.variables.length - 1);
  const parts = [form === "histogram" ? addHistogram : addStateRows];
  if (form === "topStates") parts.push(addStateMenu);
  if (unit === "number" || unit === "date") parts.push(addValueInput);
  const updaters = parts.map((addPart) => addPart(evidence, variable, element));
  evidence.subscribe(() => {
    const probabilities = evidence.getPosterior(variable);
    element.classList.toggle("observed", evidence.codes[variable] >= 0);
    for (const update of updaters) update(probabilities, evidence.codes[variable]);
  });
  return element;
}

function createStateButton(
  evidence: EvidenceState,
  variable: number,
  className: string,
  parts: Node[],
): HTMLElement {
  const element = createButton({ class: className }, parts, () => {
    const state = Number(element.dataset.state);
    evidence.set(variable, evidence.codes[variable] === state ? -1 : state);
  });
  return element;
}

function updateStateButton(
  element: HTMLElement,
  state: number,
  probability: number,
  code: number,
): void {
  element.dataset.state = `${state}`;
  element.dataset.probability = `${probability}`;
  element.setAttribute("aria-pressed", `${state === code}`);
}

/** Append a row for each state, or for each of the most probable states, to `parent`. */
function addStateRows(evidence: EvidenceState, variable: number, parent: HTMLElement): Update {
  const { states, rowCount: length } = evidence.variables[variable];
  const stateRows = range(length).map(() => {
    const [name, bar, value] = [new Text(), createHtml("i"), new Text()];
    const parts = [bar, createHtml("span", {}, [name]), createHtml("b", {}, [value])];
    return {
      name,
      bar,
      value,
      row: parent.appendChild(createStateButton(evidence, variable, "state", parts)),
    };
  });
  let displayedStates = range(length);
  return (probabilities, code) => {
    // Keep the displayed states if one of them is observed, so that a click moves no row.
    if (!displayedStates.includes(code) && evidence.isPossible)
      displayedStates = findTopIndices(probabilities, length);
    for (const [index, { name, bar, value, row }] of stateRows.entries()) {
      const state = displayedStates[index];
      if (name.data !== states[state]) name.data = row.title = states[state];
      value.data = formatPercent(probabilities[state]);
      bar.style.transform = `scaleX(${probabilities[state] || 0})`;
      updateStateButton(row, state, probabilities[state], code);
    }
  };
}

/** Append a histogram with a column for each bin to `parent`. */
function addHistogram(evidence: EvidenceState, variable: number, parent: HTMLElement): Update {
  const { states } = evidence.variables[variable];
  const bars = states.map(() => createHtml("i"));
  const columns = bars.map((bar) => createStateButton(evidence, variable, "column", [bar]));
  const ends = [createHtml("span"), createHtml("span")];
  parent.append(
    createHtml("div", { class: "histogram" }, columns),
    createHtml("div", { class: "ends" }, ends),
  );
  return (probabilities, code) => {
    const maxProbability = Math.max(...probabilities);
    for (const [state, column] of columns.entries()) {
      column.title = `${states[state]}: ${formatPercent(probabilities[state])}`;
      bars[state].style.transform = `scaleY(${probabilities[state] / maxProbability || 0})`;
      updateStateButton(column, state, probabilities[state], code);
    }
    ends[0].textContent = states[Math.max(code, 0)];
    ends[1].textContent = code < 0 ? states[states.length - 1] : "";
  };
}

function addStateMenu(evidence: EvidenceState, variable: number, parent: HTMLElement): Update {
  const { name, states } = evidence.variables[variable];
  const choices = createOptions(states, `All ${formatCount(states.length)} states…`);
  const select = parent.appendChild(
    createHtml("select", { "aria-label": `State of ${name}` }, choices),
  );
  select.addEventListener("change", () => evidence.set(variable, Number(select.value)));
  return (_, code) => {
    select.selectedIndex = code + 1;
  };
}

/** Append a number or date input, whose value selects a bin, to `parent`. */
function addValueInput(evidence: EvidenceState, variable: number, parent: HTMLElement): Update {
  const { name, edges, specialValues, unit } = evidence.variables[variable];
  const cuts = edges ?? [];
  // A date without a time suffices unless two cut points are under two days apart.
  const needsTime = cuts.some((edge, index) => edge - cuts[index - 1] < 2 * 86_400);
  const type = unit === "number" ? "number" : needsTime ? "datetime-local" : "date";
  const input = parent.appendChild(
    createHtml("input", { type, step: "any", placeholder: "Type a number", "aria-label": name }),
  );
  input.addEventListener("input", () => {
    const value = input.valueAsNumber / (unit === "date" ? 1000 : 1);
    const special = specialValues.indexOf(value);
    const code =
      special < 0 ? cuts.filter((edge) => edge <= value).length : cuts.length + 1 + special;
    evidence.set(variable, Number.isNaN(value) ? -1 : code, input.value);
  });
  return () => {
    // A partial number, such as "-", has an empty value, and must not be overwritten.
    const text = evidence.inputTexts.get(variable) ?? "";
    if (input.value !== text) input.value = text;
  };
}
