/** The three views of the network, and the search for a feature in them. */

import { createCard } from "./card";
import type { PageData } from "./data";
import { createButton, formatCount, getById } from "./dom";
import type { EvidenceState } from "./evidence";
import { createFilteredList, matchesQuery } from "./filtered-list";
import { Viewport } from "./viewport";

type View = "bars" | "outline" | "list";

export class NetworkView {
  private view: View = "outline";
  private readonly outline = new Viewport(getById("outline"));
  private readonly cardViewport: Viewport | null = null;
  private readonly nodes = new Map<number, Element>();
  private readonly cards = new Map<number, HTMLElement>();
  private readonly search = getById<HTMLInputElement>("search");
  private readonly target: number;
  private filter = (_query: string) => {};
  private matchIndex = 0;

  /** `inspect` shows a variable's tables, and may scroll to them. */
  constructor(
    private readonly data: PageData,
    evidence: EvidenceState | null,
    private readonly inspect: (variable: number, scroll: boolean) => void,
  ) {
    this.target = data.details.length - 1;
    this.initOutline();
    if (evidence) {
      this.cardViewport = new Viewport(getById("card-view"));
      this.createCards(evidence);
    }
    for (const tab of document.querySelectorAll<HTMLElement>("#views button")) {
      tab.addEventListener("click", () => this.showView(tab.dataset.view as View));
    }
    getById("zoom-in").addEventListener("click", () => this.activeViewport.zoomBy(1.4));
    getById("zoom-out").addEventListener("click", () => this.activeViewport.zoomBy(1 / 1.4));
    getById("zoom-fit").addEventListener("click", () => this.activeViewport.fit());
    this.search.addEventListener("input", () => this.runSearch(0));
    this.search.addEventListener(
      "keydown",
      ({ key }) => key === "Enter" && this.runSearch(this.matchIndex + 1),
    );
    this.showView(
      !evidence ? "outline" : matchMedia("(max-width: 640px)").matches ? "list" : "bars",
    );
  }

  /** Scroll the card of `variable` into view, and focus its first state. */
  reveal(variable: number): void {
    this.search.value = "";
    this.runSearch(0);
    if (this.view === "outline") this.showView("bars");
    this.centreOnVariable(variable);
    const element = this.cards.get(variable);
    element?.classList.remove("filtered-out");
    element?.querySelector<HTMLElement>(".state, .column")?.focus({ preventScroll: true });
    element?.scrollIntoView({ block: this.view === "list" ? "center" : "nearest" });
  }

  private get activeViewport(): Viewport {
    return (this.view !== "outline" && this.cardViewport) || this.outline;
  }

  private get activeElements(): Map<number, Element> {
    return this.view === "outline" ? this.nodes : this.cards;
  }

  private showView(view: View): void {
    this.view = getById("network").dataset.view = view;
    for (const tab of document.querySelectorAll<HTMLElement>("#views button")) {
      tab.setAttribute("aria-pressed", `${tab.dataset.view === view}`);
    }
    getById("card-view")?.classList.toggle("pannable", view === "bars");
    if (view !== "list")
      this.activeViewport.resetView(this.activeElements.get(this.target) ?? null);
  }

  private initOutline(): void {
    for (const title of getById("outline").querySelectorAll("title")) title.remove();
    for (const node of getById("outline").querySelectorAll<SVGElement>(".node[id^=node-]")) {
      const variable = Number(node.id.replace("node-", ""));
      this.nodes.set(variable, node);
      node.setAttribute("tabindex", "0");
      node.setAttribute("role", "button");
      node.addEventListener("click", () => this.selectVariable(variable));
      node.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        this.selectVariable(variable);
      });
    }
  }

  private createCards(evidence: EvidenceState): void {
    const { details, order, live } = this.data;
    for (const variable of [this.target, ...order]) {
      const { name, colour } = details[variable];
      const attributes = { class: "name", title: `${name}: show its table` };
      const element = createCard(
        evidence,
        variable,
        createButton(attributes, [name], () => this.selectVariable(variable)),
      );
      const box = live?.boxes[variable];
      element.classList.toggle("not-in-graph", !box);
      element.style.setProperty("--header-colour", colour);
      for (const [index, property] of ["--left", "--top", "--width", "--height"].entries()) {
        element.style.setProperty(property, `${box?.[index] ?? 0}px`);
      }
      this.cards.set(variable, element);
    }
    getById("cards").append(...this.cards.values());
    const names = order.map((variable) => details[variable].name);
    this.filter = createFilteredList(names, getById("more-cards"), (indices) => {
      const listed = new Set(indices.map((index) => order[index]));
      for (const [variable, element] of this.cards) {
        element.classList.toggle("filtered-out", !listed.has(variable));
      }
    });
  }

  private selectVariable(variable: number): void {
    this.highlight(variable);
    this.inspect(variable, true);
  }

  private highlight(selected: number): void {
    for (const [variable, element] of [...this.nodes, ...this.cards]) {
      element.classList.toggle("selected", variable === selected);
    }
  }

  private centreOnVariable(variable: number): void {
    if (this.cardViewport && !this.data.live?.boxes[variable]) this.showView("list");
    this.highlight(variable);
    const element = this.activeElements.get(variable);
    if (element) this.activeViewport.centre(element);
  }

  /** Fade the variables that do not match the search, and select match `matchIndex`. */
  private runSearch(matchIndex: number): void {
    const { details, order } = this.data;
    const query = this.search.value.trim();
    const matchingIndices = [...order, this.target].filter((n) =>
      matchesQuery(details[n].name, query),
    );
    matchingIndices.sort(
      (a, b) => Number(details[b].name === query) - Number(details[a].name === query),
    );
    const matchSet = new Set(matchingIndices);
    for (const [variable, element] of [...this.nodes, ...this.cards]) {
      element.classList.toggle("faded", !matchSet.has(variable));
    }
    this.filter(query);
    this.matchIndex = matchIndex % (matchingIndices.length || 1);
    const status = matchingIndices.length
      ? `${this.matchIndex + 1} of ${formatCount(matchingIndices.length)}`
      : "No match";
    getById("search-status").textContent = query && status;
    if (query && matchingIndices.length) {
      this.centreOnVariable(matchingIndices[this.matchIndex]);
      this.inspect(matchingIndices[this.matchIndex], false);
    } else this.highlight(-1);
  }
}
