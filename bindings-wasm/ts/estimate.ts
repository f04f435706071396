// u-probabilities: how often two different people agree on a field by chance.

import { checkOptionsObject } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { Collision, Estimate, Figure, UProbability } from "./generated/types.js";
import type { PatientRecord, ReadSettings } from "./input.js";
import { Model } from "./model.js";
import { Table } from "./table.js";

export interface UOptions {
  /** Values one edit apart also agree. */
  fuzzy?: boolean | undefined;
  /** The fewest characters that both such values must have; 5 by default. */
  min_length?: number | undefined;
  /** For a truncated list, the whole population. */
  population?: number | undefined;
}

export interface EstimateOptions extends ReadSettings {
  /** The model whose m each u is set beside, instead of the default. */
  model?: Model | null | undefined;
}

/** u from how many people have each value. */
export function uProbability(
  counts: Readonly<Record<string, number>> | ReadonlyMap<string, number>,
  options?: UOptions,
): UProbability {
  const { fuzzy = false, min_length, population, ...others } = checkOptionsObject(options);
  const [field] = Object.keys(others);
  if (field !== undefined) throw new SamePatientError("invalid_input", `There is no option \`${field}\`.`, { field });
  if (typeof counts !== "object" || counts === null || Array.isArray(counts)) {
    throw new SamePatientError("invalid_input", "`counts` maps each value to its count.", { field: "counts" });
  }
  const entries: [unknown, unknown][] = counts instanceof Map ? [...counts] : Object.entries(counts);
  const numbers = Float64Array.from(entries, ([, count]) => (typeof count === "number" ? count : Number.NaN));
  const values = entries.map(([value]) => String(value));
  return getEngine().uProbability(values, numbers, fuzzy, min_length, population);
}

/** Each field's u in the United States, with its source and kind. */
export function nationalFigures(): Figure[] {
  return getEngine().nationalFigures();
}

/** How often two strangers agree on all of a rule's fields: names from `nationalFigures`, or each field's own u. */
export function collisionProbability(fields: readonly string[] | readonly number[]): Collision {
  const areNumbers = Array.isArray(fields) && fields.every((field) => typeof field === "number");
  return areNumbers ? getEngine().collisionOf(Float64Array.from(fields)) : getEngine().collisionOfFields(fields);
}

/** Each field's u in these records, and as `model` the model with the proposals in place. No value is kept. */
export function estimate(records: Iterable<PatientRecord>, options?: EstimateOptions): Estimate & { model: Model } {
  const { model, ...settings } = checkOptionsObject(options);
  return Table.read(records, settings, model, (frame) => {
    const [found, proposed] = frame.estimate(Model.unwrap(model));
    return { ...found, model: Model.wrap(proposed) };
  });
}
