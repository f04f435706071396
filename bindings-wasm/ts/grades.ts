import type { Grade } from "./generated/types.js";

/** The grades from lowest to highest, as the core numbers them. */
export const GRADES: readonly Grade[] = Object.freeze(["certainly-not", "possible", "probable", "certain"]);
