/** The evidence that the user has set, and the posteriors given it. */

import type { LiveModel, Variable } from "./data";
import { PlanExecutor } from "./inference";

export class EvidenceState {
  readonly variables: Variable[];
  /** The observed state of each variable, or -1 if it is unobserved. */
  codes: number[];
  /** The text of each numeric input, by variable. */
  readonly inputTexts = new Map<number, string>();
  private joints: Float64Array[] | null;
  private readonly executor: PlanExecutor;
  private readonly listeners: (() => void)[] = [];

  constructor(live: LiveModel) {
    this.variables = live.variables;
    this.executor = new PlanExecutor(live);
    this.codes = live.variables.map(() => -1);
    this.joints = this.executor.computeJoints(this.codes);
  }

  get isPossible(): boolean {
    return this.joints !== null;
  }

  /** Call `listener` now, and after each change of the evidence. */
  subscribe(listener: () => void): void {
    this.listeners.push(listener);
    listener();
  }

  set(variable: number, code: number, inputText = ""): void {
    this.codes[variable] = code;
    this.inputTexts.set(variable, inputText);
    this.update();
  }

  /** Replace all evidence with `codes`, or clear it. */
  replaceAll(codes: number[] = []): void {
    this.codes = this.variables.map((_, variable) => codes[variable] ?? -1);
    this.inputTexts.clear();
    this.update();
  }

  /** Return a variable's posterior, which is NaN if the evidence has probability zero. */
  getPosterior(variable: number): number[] {
    const { joints } = this;
    const offset = this.executor.stateOffsets[variable];
    const sums = this.variables[variable].states.map((_, state) =>
      joints ? joints.reduce((sum, joint) => sum + joint[offset + state], 0) : Number.NaN,
    );
    const total = sums.reduce((sum, probability) => sum + probability);
    return sums.map((probability) => probability / total);
  }

  /** Return the drop in class entropy, in nats, that observing each feature is expected to give. */
  computeInformationGains(): number[] {
    const target = this.variables.length - 1;
    const classes = this.getPosterior(target);
    return this.variables.slice(0, target).map((_, variable) => {
      if (!this.joints || this.codes[variable] >= 0) return 0;
      const offset = this.executor.stateOffsets[variable];
      let nats = 0;
      for (const [state, probability] of this.getPosterior(variable).entries()) {
        for (const [label, joint] of this.joints.entries()) {
          const jointProbability = joint[offset + state];
          if (jointProbability > 0)
            nats +=
              jointProbability *
              (Math.log(jointProbability / probability) - Math.log(classes[label]));
        }
      }
      return nats;
    });
  }

  private update(): void {
    this.joints = this.executor.computeJoints(this.codes);
    for (const listener of this.listeners) listener();
  }
}
