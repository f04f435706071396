import { SamePatientCheck } from "./element.js";

export type { CheckState } from "./checker.js";
export type { Choice, SamePatientEventMap } from "./element.js";
export type { FieldMap } from "./form.js";
export { type FhirLookupOptions, fhirLookup, type ServerLookupOptions, serverLookup } from "./lookups.js";
export type { Lookup, LookupContext, RosterSource } from "./sources.js";
export { ENGLISH, type Wording } from "./wording.js";
export { SamePatientCheck };

if (globalThis.customElements && !customElements.get("samepatient-check")) {
  customElements.define("samepatient-check", SamePatientCheck);
}
