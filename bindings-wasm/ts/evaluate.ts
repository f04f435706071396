import { checkOptionsObject } from "./convert.js";
import { SamePatientError } from "./error.js";
import type { Evaluation, Goals } from "./generated/types.js";
import type { BatchResult, SampledPair } from "./result.js";
import type { Label } from "./table.js";

/** The key that names each row's person; or each row's person, in order; or labelled pairs, such as a sample's. */
export type Truth = string | readonly (string | number | null | undefined)[] | readonly Label[];

/** Measures a result against the truth. Rows without a person, and unlabelled pairs, are left out. */
export function evaluate(result: BatchResult, truth: Truth, goals?: Goals): Evaluation {
  const refuse = (message: string) => new SamePatientError("invalid_input", message, { field: "truth" });
  if (!result?.handle) throw refuse("`evaluate` takes the result of `dedupe` or `link`, and then the truth.");
  const { left, right } = result.sides;
  const rows = left === right ? left.rows : [...left.rows, ...right.rows];
  const measure = (people: readonly unknown[], column?: string, labels: readonly Label[] = []): Evaluation => {
    const encoded = result.sides.encode(labels);
    const strata = (labels as readonly Partial<SampledPair>[])
      .filter((label) => label.stratum !== undefined)
      .map(({ stratum, stratum_pairs, total_pairs }) => ({ stratum, stratum_pairs, total_pairs }));
    if (strata.length > 0 && strata.length < labels.length) {
      throw refuse("The truth mixes a sample with other labelled pairs, which would bias it. Pass the sample alone.");
    }
    return result.handle.get().evaluate(people, column, encoded, strata, checkOptionsObject(goals));
  };

  if (typeof truth === "string") {
    if ([left, right].every((table) => table.rows.some((row) => truth in (row as object)))) return measure(rows, truth);
    throw new SamePatientError("missing_column", `The records have no key \`${truth}\`.`, { field: truth });
  }
  if (!Array.isArray(truth)) throw refuse("The truth is a key's name, each row's person, or labelled pairs.");
  if (truth.some((item) => typeof item === "object" && item !== null)) return measure([], undefined, truth as Label[]);
  if (truth.length !== rows.length) throw refuse(`The truth has ${truth.length} values for ${rows.length} rows.`);
  return measure(
    truth.map((person) => ({ person })),
    "person",
  );
}
