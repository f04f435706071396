// Encodes JavaScript records as cell text for src/input.rs. One string per batch of rows crosses the boundary.

import { toJson } from "./convert.js";
import { SamePatientError } from "./error.js";

const CELL_TERMINATOR = "\0";
const VALUE_SEPARATOR = "\x1f";
/** Prefixes a key of the record's `extra` object. */
const EXTRA_KEY_PREFIX = "\x01";
/** Prefixes a key that is skipped, rather than rejected, when it names no field. */
const OPTIONAL_KEY_PREFIX = "\x02";
const UNSUPPORTED_VALUE = "\ufffd";
const MILLISECONDS_PER_DAY = 86_400_000;
const TEMPORAL_DATE_TAG = /^Temporal\.(PlainDate|PlainDateTime|PlainYearMonth|ZonedDateTime|Instant)$/;

type Row = Record<string, unknown>;

/** Comparing tags also recognizes the objects of another realm or a polyfill. */
function getTag(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

/** Excludes a Map, which has no own keys and would be read as an empty record. */
function isRow(value: unknown): value is Row {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function isFormData(value: unknown): value is FormData {
  return value instanceof FormData || value instanceof URLSearchParams;
}

const getterNamesByPrototype = new WeakMap<object, string[]>();

/** The names of the getters that `record` inherits from its classes. */
function getGetterNames(record: object): string[] {
  const prototype: object | null = Object.getPrototypeOf(record);
  if (!prototype || !Object.getPrototypeOf(prototype)) return [];
  let names = getterNamesByPrototype.get(prototype);
  if (!names) {
    const getters = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, { get }]) => get);
    names = [...new Set([...getters.map(([name]) => name), ...getGetterNames(prototype)])];
    getterNamesByPrototype.set(prototype, names);
  }
  return names;
}

/** The own keys and getters of `record`, without a property such as `_dob` that backs the getter `dob`. */
function getKeys(record: object): string[] {
  const getterNames = getGetterNames(record);
  if (!getterNames.length) return Object.keys(record);
  return [...Object.keys(record).filter((key) => !getterNames.includes(key.replace(/^_/, ""))), ...getterNames];
}

/** A shallow copy of `record` as a plain object, including its getters' values or its form entries. */
export function toPlainRecord(record: object): Row {
  if (!isFormData(record)) {
    if (!getGetterNames(record).length) return { ...record };
    return Object.fromEntries(getKeys(record).map((key) => [key, (record as Row)[key]]));
  }
  const entries = [...new Set(record.keys())].map((key) => {
    const values = record.getAll(key).filter((value) => typeof value === "string");
    return [key, values.length > 1 ? values : values[0]];
  });
  return Object.fromEntries(entries);
}

function removeTerminators(text: string): string {
  return text.includes(CELL_TERMINATOR) ? text.replaceAll(CELL_TERMINATOR, " ") : text;
}

/** `new Date("1984-03-11")` is midnight in UTC and `new Date(1984, 2, 11)` is local. Both mean 11 March. */
function encodeDate(date: Date): string {
  if (Number.isNaN(date.getTime())) return "";
  if (date.getTime() % MILLISECONDS_PER_DAY === 0) return date.toISOString().slice(0, 10);
  const localTime = new Date(0);
  localTime.setUTCFullYear(date.getFullYear(), date.getMonth(), date.getDate());
  localTime.setUTCHours(date.getHours(), date.getMinutes(), date.getSeconds());
  const offsetMinutes = -Math.trunc(date.getTimezoneOffset());
  const offset = new Date(Math.abs(offsetMinutes) * 60_000).toISOString().slice(11, 16);
  return `${localTime.toISOString().slice(0, 19)}${offsetMinutes < 0 ? "-" : "+"}${offset}`;
}

/** A number from 2^53 may have lost digits. The core treats its scientific notation as an invalid value. */
function encodeNumber(value: number): string {
  if (!Number.isFinite(value)) return "";
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential(16) : String(value);
}

function encodeScalar(value: unknown): string {
  if (typeof value === "string") return removeTerminators(value);
  if (value === null || value === undefined) return "";
  if (typeof value === "number") return encodeNumber(value);
  if (typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (value instanceof Date) return encodeDate(value);
  // Temporal writes the ISO date, followed by any time zone and calendar in brackets.
  return TEMPORAL_DATE_TAG.test(getTag(value)) ? String(value).replace(/\[.*/, "") : UNSUPPORTED_VALUE;
}

function encodeValue(value: unknown): string {
  if (!isRow(value) || !("system" in value && "value" in value)) return encodeScalar(value);
  const [system, text] = [encodeScalar(value.system), encodeScalar(value.value)];
  if (system === UNSUPPORTED_VALUE || text === UNSUPPORTED_VALUE || system.includes("|")) return UNSUPPORTED_VALUE;
  return text && `${system}|${text}`;
}

export function encodeCell(value: unknown): string {
  if (typeof value === "string") return removeTerminators(value);
  if (!Array.isArray(value)) return encodeValue(value);
  const values = value.map(encodeValue).filter(Boolean);
  return values.includes(UNSUPPORTED_VALUE) ? UNSUPPORTED_VALUE : values.join(VALUE_SEPARATOR);
}

/** Encodes whole names, addresses, phones or identifiers, each as JSON. */
function encodeEntries(value: unknown): string {
  return encodeCell([value].flat().map((entry) => (isRow(entry) ? toJson(entry) : entry)));
}

/** Returns the function that encodes the values of `key`. */
export function getCellEncoder(key: string): (value: unknown) => string {
  return key.endsWith("_entries") ? encodeEntries : encodeCell;
}

/** Encodes each key of `record`, followed by its cell. */
export function encodeRecord(record: unknown, keyPrefix = ""): string {
  if (isFormData(record)) return encodeRecord(toPlainRecord(record), OPTIONAL_KEY_PREFIX);
  if (!isRow(record))
    throw new SamePatientError("invalid_input", "A record must be an object of fields or a FormData.");
  let text = "";
  for (const key of getKeys(record)) {
    const value = record[key];
    if (key === "extra" && !keyPrefix && isRow(value)) {
      text += encodeRecord(value, EXTRA_KEY_PREFIX);
    } else {
      const prefix = keyPrefix || (Object.hasOwn(record, key) ? "" : OPTIONAL_KEY_PREFIX);
      text += prefix + removeTerminators(key) + CELL_TERMINATOR + getCellEncoder(key)(value) + CELL_TERMINATOR;
    }
  }
  return text;
}

export function countRows(rows: unknown): number {
  if (!Array.isArray(rows)) throw new SamePatientError("invalid_input", "A table must be an array of records.");
  return rows.length;
}

/** The distinct keys of `rows`, in order of first occurrence. */
export function listColumnNames(rows: readonly unknown[]): string[] {
  const names = new Set<string>();
  // Most rows have the previous row's keys, and comparing them is faster than hashing them.
  const previousKeys: string[] = [];
  for (let row = 0; row < rows.length; row++) {
    const record = rows[row];
    if (!isRow(record)) throw new SamePatientError("invalid_input", `Row ${row} is not an object of fields.`, { row });
    if (Object.getPrototypeOf(record) !== Object.prototype && getGetterNames(record).length) {
      for (const key of getKeys(record)) names.add(key);
      continue;
    }
    let keyIndex = 0;
    for (const key in record) {
      if (previousKeys[keyIndex] !== key) names.add(key);
      previousKeys[keyIndex++] = key;
    }
  }
  return [...names];
}

export function encodeColumnNames(rows: unknown[]): string {
  return [...listColumnNames(rows), ""].map(removeTerminators).join(CELL_TERMINATOR);
}

/** Encodes the rows from `start` to `end` in row-major order. `names` has the format of `encodeColumnNames`. */
export function encodeRows(rows: Row[], names: string, start: number, end: number): string {
  const keys = names.split(CELL_TERMINATOR).slice(0, -1);
  const columns = keys.map((key) => ({ key, encode: getCellEncoder(key) }));
  const cells: string[] = [];
  for (let rowIndex = start; rowIndex < end; rowIndex++) {
    const row = rows[rowIndex] as Row;
    for (const { key, encode } of columns) cells.push(encode(row[key]));
  }
  cells.push("");
  return cells.join(CELL_TERMINATOR);
}
