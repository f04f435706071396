import { SamePatientError } from "./error.js";

const MAX_DEPTH = 100;

function createPlainDataError(): SamePatientError {
  return new SamePatientError("invalid_input", "Expected acyclic plain data: strings, numbers, arrays and objects.");
}

/**
 * Copies `value` without its undefined properties, which serde would read as null. The depth limit rejects a cycle
 * before it overflows the engine's stack.
 */
export function toPlainData(value: unknown, depth = 0): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_DEPTH) throw createPlainDataError();
  if ("toJSON" in value && typeof value.toJSON === "function") return toPlainData(value.toJSON(), depth + 1);
  if (Array.isArray(value)) return value.map((item) => toPlainData(item, depth + 1));
  const entries = Object.entries(value).filter(([, item]) => item !== undefined && typeof item !== "function");
  return Object.fromEntries(entries.map(([key, item]) => [key, toPlainData(item, depth + 1)]));
}

export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? "null";
  } catch {
    throw createPlainDataError();
  }
}

/** The generated glue does not check that a string argument is a string. */
export function checkString(value: unknown, description: string): string {
  if (typeof value !== "string") throw new SamePatientError("invalid_input", `${description} must be a string.`);
  return value;
}

/** The engine takes a u32, and would wrap or truncate any other number. */
export function checkInteger(value: number, field: string, min = 0): number {
  if (Number.isInteger(value) && value >= min && value < 2 ** 32) return value;
  throw new SamePatientError("invalid_input", `\`${field}\` must be an integer from ${min} to 2 ** 32 - 1.`, { field });
}

/** A Model passed instead of `{ model }` has no keys, and would otherwise be ignored. */
export function checkOptionsObject<Options extends object>(options: Options | null | undefined): Partial<Options> {
  if (options === undefined || options === null) return {};
  if (typeof options === "object" && !("toJson" in options)) return options;
  throw new SamePatientError("invalid_input", "Options are an object, such as { model }.");
}
