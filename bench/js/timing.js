// Wall time and latency percentiles, with the keys of bench/timing.py. It runs in Node and in Chromium.

/**
 * @typedef {Record<string, unknown>} Figures
 * @typedef {(line: Figures) => void} Report
 * @typedef {{ dist: URL, readWasm: () => Promise<BufferSource>, entry: string, miniSearch: string }} Host
 */

const SINGLE_RUN_ROWS = 1_000_000;

/** @type {(value: number, digits?: number) => number} */
export const round = (value, digits = 5) => Number(value.toFixed(digits));

/**
 * Times `call` on each item. If it returns booleans, `share` is the share that are true.
 * @type {<T>(items: T[], call: (item: T, index: number) => unknown) => Record<string, number>}
 */
export function timeCalls(items, call) {
  const outcomes = [];
  const latencies = Float64Array.from(items, (item, index) => {
    const start = performance.now();
    const outcome = call(item, index);
    const milliseconds = performance.now() - start;
    if (typeof outcome === "boolean") outcomes.push(outcome);
    return milliseconds;
  }).sort();
  const getPercentile = (share) => round(latencies[Math.floor(share * latencies.length)] ?? 0, 3);
  return {
    seconds: round(latencies.reduce((sum, latency) => sum + latency, 0) / 1000),
    calls: items.length,
    p50_ms: getPercentile(0.5),
    p99_ms: getPercentile(0.99),
    ...(outcomes.length && { share: round(outcomes.filter(Boolean).length / outcomes.length) }),
  };
}

/** Keeps the fastest run of each measure, and reports it during the last run, also as a multiple of "dedupe". */
export class Timer {
  /** @type {Map<string, Record<string, number>>} */
  best = new Map();
  #isLastRun = false;
  #report;

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
  }

  /**
   * Yields the index of each run of a whole scenario, so that no run finds the previous one's caches or state.
   * @param {number} rowCount
   */
  *iterateRuns(rowCount) {
    const runCount = rowCount >= SINGLE_RUN_ROWS ? 1 : 3;
    for (let run = 0; run < runCount; run++) {
      this.#isLastRun = run === runCount - 1;
      yield run;
    }
  }

  /** @type {<T>(measure: string, work: () => T | Promise<T>, figures?: Figures) => Promise<T>} */
  async measure(measure, work, figures = {}) {
    const start = performance.now();
    const result = await work();
    this.#record(measure, { seconds: round((performance.now() - start) / 1000), ...figures });
    return result;
  }

  /** @type {<T>(measure: string, items: T[], call: (item: T, index: number) => unknown) => void} */
  measureCalls(measure, items, call) {
    this.#record(measure, timeCalls(items, call));
  }

  /** @type {(measure: string, figures: Record<string, number>) => void} */
  #record(measure, figures) {
    if (figures.seconds < (this.best.get(measure)?.seconds ?? Infinity)) this.best.set(measure, figures);
    if (!this.#isLastRun) return;
    const best = this.best.get(measure);
    this.#report({ measure, ...best, times_dedupe: round(best.seconds / this.best.get("dedupe").seconds) });
  }
}
