/**
 * Executes the variable elimination plans that Python serialized.
 *
 * A plan does not eliminate the class, so it runs once for each class. That gives every variable's
 * joint posterior with the class. The forward pass is in log space, and the backward pass holds
 * only conditional probabilities, so neither underflows.
 */

import type { LiveModel, Network } from "./data";

/** A table in a step: its offset, its stride per class, and its index for each product entry. */
interface Operand {
  start: number;
  classStride: number;
  indices: Int32Array;
}

interface Bucket {
  variable: number;
  tables: Operand[];
  messages: { from: Bucket; indices: Int32Array }[];
  /** The products, the variable varying fastest; then its distribution given the scope. */
  product: Float64Array;
  /** The log sums in the forward pass; the posterior of the scope in the backward pass. */
  result: Float64Array;
  isRoot: boolean;
}

interface Member {
  logWeight: number;
  buckets: Bucket[];
  /** The offset of the class prior, or null if a step multiplies the class's table. */
  priorStart: number | null;
}

export class PlanExecutor {
  /** The offset of each variable in the concatenated states of all variables. */
  readonly stateOffsets: number[] = [0];
  private readonly sizes: number[];
  private readonly logTables: Float64Array;
  private readonly members: Member[];
  private readonly indexCache = new Map<string, Int32Array>();
  private nextTableOffset = 0;

  constructor(live: LiveModel) {
    this.sizes = live.variables.map((variable) => variable.states.length);
    for (const [index, size] of this.sizes.entries())
      this.stateOffsets.push(this.stateOffsets[index] + size);
    this.logTables = decodeFloat64(live.logTables);
    this.members = live.networks.map((network) => this.compileNetwork(network));
  }

  /**
   * Return P(class, state | evidence): for each class, the concatenated states of all variables.
   * A code of -1 is a missing value. Impossible evidence gives null.
   */
  computeJoints(codes: number[]): Float64Array[] | null {
    const target = this.sizes.length - 1;
    const joints: Float64Array[] = [];
    const scales: number[] = [];
    for (let label = 0; label < this.sizes[target]; label++) {
      const joint = new Float64Array(this.stateOffsets[target + 1]);
      let scale = -Infinity;
      for (const member of codes[target] < 0 || codes[target] === label ? this.members : []) {
        const log = this.runForwardPass(member, codes, label);
        if (log === -Infinity) continue;
        if (log > scale) {
          multiply(joint, Math.exp(scale - log));
          scale = log;
        }
        joint[this.stateOffsets[target] + label] += Math.exp(log - scale);
        this.runBackwardPass(member, Math.exp(log - scale), joint);
      }
      joints.push(joint);
      scales.push(scale);
    }
    const maxLog = Math.max(...scales);
    if (maxLog === -Infinity) return null;
    let total = 0;
    for (const [label, joint] of joints.entries()) {
      total += Math.exp(scales[label] - maxLog) * joint[this.stateOffsets[target] + label];
    }
    for (const [label, joint] of joints.entries()) {
      multiply(joint, Math.exp(scales[label] - maxLog) / total);
    }
    return joints;
  }

  /** Return the log probability of the member, the class and the evidence. */
  private runForwardPass(member: Member, codes: number[], label: number): number {
    const { logTables } = this;
    let total =
      member.logWeight + (member.priorStart === null ? 0 : logTables[member.priorStart + label]);
    for (const { variable, tables, messages, product, result, isRoot } of member.buckets) {
      product.fill(0);
      for (const { start, classStride, indices } of tables) {
        const base = start + label * classStride;
        for (let n = 0; n < product.length; n++) product[n] += logTables[base + indices[n]];
      }
      for (const { from, indices } of messages) {
        for (let n = 0; n < product.length; n++) product[n] += from.result[indices[n]];
      }
      const size = this.sizes[variable];
      for (let row = 0; row < result.length; row++) {
        result[row] = sumOut(product, row * size, size, codes[variable]);
      }
      if (isRoot) total += result[0];
    }
    return total;
  }

  /** Add every feature's posterior, times `weight`, to `out`. */
  private runBackwardPass({ buckets }: Member, weight: number, out: Float64Array): void {
    for (let step = buckets.length - 1; step >= 0; step--) {
      const { variable, messages, product, result, isRoot } = buckets[step];
      const size = this.sizes[variable];
      const offset = this.stateOffsets[variable];
      if (isRoot) result[0] = weight;
      for (let row = 0, n = 0; row < result.length; row++) {
        for (let state = 0; state < size; state++, n++) {
          product[n] *= result[row];
          out[offset + state] += product[n];
        }
      }
      for (const { from, indices } of messages) {
        from.result.fill(0);
        for (let n = 0; n < product.length; n++) from.result[indices[n]] += product[n];
      }
    }
  }

  private compileNetwork({ logWeight, families, steps }: Network): Member {
    const target = this.sizes.length - 1;
    const starts = families.map((axes) => {
      const start = this.nextTableOffset;
      this.nextTableOffset += this.countEntries(axes);
      return start;
    });
    const buckets: Bucket[] = [];
    for (const [variable, tables, messages, scope] of steps) {
      const axes = [...scope, variable];
      buckets.push({
        variable,
        tables: tables.map((child) => ({
          start: starts[child],
          classStride: this.computeStride(families[child], target),
          indices: this.computeIndices(axes, families[child]),
        })),
        messages: messages.map((step) => ({
          from: buckets[step],
          indices: this.computeIndices(axes, steps[step][3]),
        })),
        product: new Float64Array(this.countEntries(axes)),
        result: new Float64Array(this.countEntries(scope)),
        isRoot: true,
      });
      for (const step of messages) buckets[step].isRoot = false;
    }
    const priorStart = families[target].length === 1 ? starts[target] : null;
    return { logWeight: logWeight ?? -Infinity, buckets, priorStart };
  }

  /** Return the flat index into `factor` for each joint state of `axes`. */
  private computeIndices(axes: number[], factor: number[]): Int32Array {
    const dimensions = axes.map((axis) => [this.sizes[axis], this.computeStride(factor, axis)]);
    let indices = this.indexCache.get(`${dimensions}`);
    if (!indices) {
      indices = new Int32Array(1);
      for (const [size, stride] of dimensions) {
        const outer: Int32Array = indices;
        indices = new Int32Array(outer.length * size);
        for (let n = 0; n < indices.length; n++) {
          indices[n] = outer[Math.floor(n / size)] + (n % size) * stride;
        }
      }
      this.indexCache.set(`${dimensions}`, indices);
    }
    return indices;
  }

  private computeStride(axes: number[], variable: number): number {
    return axes.includes(variable) ? this.countEntries(axes.slice(axes.indexOf(variable) + 1)) : 0;
  }

  private countEntries(axes: number[]): number {
    return axes.reduce((product, axis) => product * this.sizes[axis], 1);
  }
}

/** Softmax `size` values in place, masking all but `observed` if >= 0. Return their log sum. */
function sumOut(values: Float64Array, start: number, size: number, observed: number): number {
  const from = start + Math.max(observed, 0);
  const to = observed < 0 ? start + size : from + 1;
  let maxLog = -Infinity;
  let sum = 0;
  for (let n = from; n < to; n++) if (values[n] > maxLog) maxLog = values[n];
  for (let n = start; n < start + size; n++) {
    values[n] = n < from || n >= to || maxLog === -Infinity ? 0 : Math.exp(values[n] - maxLog);
    sum += values[n];
  }
  if (sum > 0) for (let n = from; n < to; n++) values[n] /= sum;
  return maxLog + Math.log(sum);
}

function multiply(values: Float64Array, factor: number): void {
  for (let n = 0; n < values.length; n++) values[n] *= factor;
}

function decodeFloat64(base64: string): Float64Array {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new Float64Array(bytes.buffer);
}
