import { encodeRecord } from "./cells.js";
import { checkOptionsObject, checkString, toJson } from "./convert.js";
import { getEngine } from "./engine.js";
import type { BlockingKey, Field, Match } from "./generated/types.js";
import type { PatientRecord, ReadSettings, TextRecord } from "./input.js";
import { createLazyMatch } from "./match.js";
import { Model } from "./model.js";

export interface CompareOptions extends ReadSettings {
  /** The untrained default if absent. */
  model?: Model | null | undefined;
}

/** Whether two records are one person, and why. Their order changes nothing. */
export function compare(a: PatientRecord, b: PatientRecord, options?: CompareOptions): Readonly<Match> {
  const { model, ...rest } = checkOptionsObject(options);
  // The evidence is computed later, from copies that the caller cannot change meanwhile.
  const settings = Object.keys(rest).length ? JSON.parse(toJson(rest)) : undefined;
  const [handle, left, right] = [Model.unwrap(model), encodeRecord(a), encodeRecord(b)];
  return createLazyMatch(handle.score(left, right, settings), () => handle.compare(left, right, settings));
}

/** A record's valid values, cleaned as the matcher sees them. */
export function normalize(record: PatientRecord, settings?: ReadSettings): TextRecord {
  return getEngine().normalize(encodeRecord(record), settings);
}

/** `FAMILY|GIVEN|YYYYMMDD|SEX|SSN`, or null without a real name and a full, unambiguous birth date. */
export function matchKey(record: PatientRecord, settings?: ReadSettings): string | null {
  return getEngine().matchKey(encodeRecord(record), settings) ?? null;
}

/** A match key's HMAC-SHA-256 in hex. It still identifies a patient, so guard it and the secret. */
export function hashKey(key: string, secret: string | Uint8Array): string {
  const bytes = secret instanceof Uint8Array ? secret : new TextEncoder().encode(checkString(secret, "The secret"));
  return getEngine().hashKey(checkString(key, "The key"), bytes);
}

/** A record's key in each of the model's blocking passes. */
export function blockingKeys(record: PatientRecord, options?: CompareOptions): BlockingKey[] {
  const { model, ...settings } = checkOptionsObject(options);
  return Model.unwrap(model).blockingKeys(encodeRecord(record), settings);
}

/** The field that a column with this name is read as, or null. */
export function recognizeColumn(name: string): Field | null {
  return getEngine().recognizeColumn(checkString(name, "A column's name"));
}

/** A cell's text, made safe to write into a CSV file that a spreadsheet will open. */
export function escapeCell(text: string): string {
  return getEngine().escapeCell(checkString(text, "A cell"));
}
