// Formatting the evidence costs several times as much as scoring, so it is computed on first access.

import type { Grade, Match } from "./generated/types.js";
import { GRADES } from "./grades.js";

export type PairScore = Pick<Match, "weight" | "score" | "grade">;

/** Called by the Rust glue. */
export function createPairScore(weight: number, score: number, grade: number): PairScore {
  return { weight, score, grade: GRADES[grade] as Grade };
}

const LAZY_KEYS = ["method", "evidence", "conflicts", "rival", "reason", "pass", "thresholds", "model"] as const;

// This fails to compile when the Rust type gains a field that is not listed.
true satisfies keyof Match extends keyof PairScore | (typeof LAZY_KEYS)[number] ? true : false;

class LazyMatch {
  weight: number;
  score: number;
  grade: Grade;
  #match: Match | (() => Match);

  // Own and enumerable, so that spreading, cloning and JSON see a plain Match.
  static readonly #lazyProperties = LAZY_KEYS.map((name) => ({
    name,
    enumerable: true,
    get(this: LazyMatch) {
      if (typeof this.#match === "function") this.#match = this.#match();
      return this.#match[name];
    },
  }));

  constructor({ weight, score, grade }: PairScore, explain: () => Match) {
    this.weight = weight;
    this.score = score;
    this.grade = grade;
    this.#match = explain;
    for (const property of LazyMatch.#lazyProperties) Object.defineProperty(this, property.name, property);
  }

  [Symbol.for("nodejs.util.inspect.custom")](): object {
    return { ...this };
  }
}

export function createLazyMatch(pairScore: PairScore, explain: () => Match): Readonly<Match> {
  return new LazyMatch(pairScore, explain) as unknown as Match;
}
