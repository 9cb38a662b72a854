/** The JSON data that Python embeds. Variables are numbered by position, with the class last. */

export interface Variable {
  name: string;
  states: string[];
  /** For a binned column, its cut points. Each bin includes its lower edge. */
  edges: number[] | null;
  /** Codes that lie in no bin. Their states follow the bins. */
  specialValues: number[];
  unit: "number" | "date" | "duration" | null;
  /** A card's layout: a row for each state, a histogram, or only the most probable states. */
  form: "rows" | "histogram" | "topStates";
  /** The number of rows of states on a card. */
  rowCount: number;
}

/** Multiply `tables` and the `messages` of earlier steps, and sum out `variable`. */
export type Step = [variable: number, tables: number[], messages: number[], scope: number[]];

export interface Network {
  logWeight: number | null;
  /** The axes of each variable's table, the last varying fastest. */
  families: number[][];
  steps: Step[];
}

export interface LiveModel {
  variables: Variable[];
  networks: Network[];
  /** The concatenated log probability tables, as little-endian doubles in base 64. */
  logTables: string;
  examples: { label: string; codes: number[] }[];
  /** The left, top, width and height of the card of each variable in the graph. */
  boxes: Record<number, number[]>;
}

/** A row for each combination of the keys' states, the last varying fastest. */
export interface Table {
  caption: string;
  keys: { name: string; states: string[] }[];
  columns: string[];
  values: (number | null)[];
  kind: "probability" | "effect" | "count" | "number";
}

export interface Effect {
  table: Table;
  frequencies: number[] | null;
  /** The number of leading states that are adjacent bins. */
  binCount: number;
}

export interface VariableDetail {
  name: string;
  importance: number;
  /** The colour of its node. */
  colour: string;
  table: Table | null;
  effect: Effect | null;
  notes: string[];
}

/** The one-vs-rest ROC curve of a class. */
export interface RocCurve {
  label: string;
  area: number;
  points: [number, number][];
  /** Row counts at evenly spaced thresholds from 0 to 1. */
  truePositives: number[];
  falsePositives: number[];
}

export interface PageData {
  details: VariableDetail[];
  /** The features, the most important first. */
  order: number[];
  /** The absolute effect at the end of a chart's axis. */
  effectLimit: number;
  live: LiveModel | null;
  evaluation: { confusion: Table; curves: RocCurve[] } | null;
}
