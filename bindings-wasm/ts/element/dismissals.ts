import type { Grade, RosterMatch } from "../generated/types.js";
import { GRADES } from "../grades.js";
import { extendsRecord, type FormRecord } from "./form.js";

export function getMatchKey({ source, id }: RosterMatch): string {
  return JSON.stringify([source, id]);
}

/** The patients that the clerk marked as "not the same" for the current query. */
export class Dismissals {
  readonly #byKey = new Map<string, { grade: Grade; record: FormRecord }>();

  get size(): number {
    return this.#byKey.size;
  }

  add(match: RosterMatch, record: FormRecord): void {
    this.#byKey.set(getMatchKey(match), { grade: match.grade, record });
  }

  has(match: RosterMatch): boolean {
    return this.#byKey.has(getMatchKey(match));
  }

  clear(): void {
    this.#byKey.clear();
  }

  /** A dismissal expires when a value that it was based on is edited, or when the patient's grade rises. */
  removeExpired(record: FormRecord, matches: RosterMatch[]): void {
    for (const [key, dismissal] of this.#byKey) {
      const grade = matches.find((match) => getMatchKey(match) === key)?.grade ?? dismissal.grade;
      if (!extendsRecord(record, dismissal.record) || GRADES.indexOf(grade) > GRADES.indexOf(dismissal.grade)) {
        this.#byKey.delete(key);
      }
    }
  }
}
