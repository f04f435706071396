import { checkOptionsObject } from "./convert.js";
import type { Check } from "./generated/types.js";
import type { PatientRecord, ReadSettings, TextRecord } from "./input.js";
import type { Registry } from "./registry.js";

export interface LookUpOptions extends Pick<ReadSettings, "date_order" | "name_order"> {
  /** For a caller whose key is held by a page: the query must identify a person, and `records` is omitted. */
  restricted?: boolean | undefined;
}

/** The response that `samepatient serve` gives to `POST /lookup`. The element displays it as it is. */
export function lookUp(
  registry: Registry,
  query: PatientRecord,
  options?: LookUpOptions,
): Check & { records?: TextRecord[] } {
  return registry.handle.get().lookUp(query, checkOptionsObject(options));
}
