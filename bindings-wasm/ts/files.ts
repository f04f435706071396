// Tables from and to the text of CSV and JSON Lines files.

import { encodeCell, listColumnNames } from "./cells.js";
import { checkOptionsObject, checkString } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { ReadSettings } from "./input.js";

/** The rows of a file. */
export interface FileTable<Value = unknown> {
  /** The keys of `records`, in the file's order. A repeated name gets a number, as in `Phone (2)`. */
  names: string[];
  records: Record<string, Value>[];
  /** What was skipped, such as a totals row. */
  notes: string[];
}

const ROWS_PER_CHUNK = 10_000;

/** Decodes the bytes of a file. An unknown `encoding` throws the platform's RangeError. */
export function decodeText(bytes: ArrayBuffer | Uint8Array, encoding = "utf-8"): string {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    return decoder.decode(bytes);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const message = `It is not ${decoder.encoding.toUpperCase()} text. Save it as "CSV UTF-8", or set its \`encoding\`.`;
    throw new SamePatientError("invalid_input", message, { field: "encoding" });
  }
}

function makeUnique(names: string[]): string[] {
  const uniqueNames = new Set<string>();
  for (const name of names) {
    let uniqueName = name;
    for (let number = 2; uniqueNames.has(uniqueName); number++) uniqueName = `${name} (${number})`;
    uniqueNames.add(uniqueName);
  }
  return [...uniqueNames];
}

/** Parses CSV or TSV. It detects the delimiter and the header, and skips titles, totals and repeated headers. */
export function parseCsv(text: string, settings?: Pick<ReadSettings, "columns" | "extra">): FileTable<string> {
  const { columns: columnMap, extra } = checkOptionsObject(settings);
  const expectedNames = [...Object.values(columnMap ?? {}), extra].flat().filter((name) => typeof name === "string");
  const [header, columns, notes]: [string[], string[][], string[]] = getEngine().readDelimited(
    checkString(text, "The file's text"),
    expectedNames,
  );
  const names = makeUnique(header);
  const records = (columns[0] ?? []).map((_, row) =>
    Object.fromEntries(names.map((name, index) => [name, columns[index]?.[row] ?? ""])),
  );
  return { names, records, notes };
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Turns nested objects into keys such as `address.city`. */
function flattenEntries(record: Record<string, unknown>, prefix = ""): [string, unknown][] {
  return Object.entries(record).flatMap(([key, value]): [string, unknown][] =>
    isObject(value) ? flattenEntries(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

/** Reads an integer that a double would round, such as a long identifier, as a bigint. */
function reviveLongInteger(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "");
  return isRounded ? BigInt(context?.source ?? 0) : value;
}

function parseJsonObjects(json: string, location: string): Record<string, unknown>[] {
  let items: unknown[];
  try {
    items = [JSON.parse(json, /\d{16}/.test(json) ? reviveLongInteger : undefined)].flat();
  } catch {
    // The parser's message quotes the text, which holds a patient's values.
    throw new SamePatientError("invalid_input", `${location} is not valid JSON.`);
  }
  if (!items.every(isObject)) {
    throw new SamePatientError("invalid_input", `${location} holds a value that is not a JSON object.`);
  }
  return items.map((item) => (Object.values(item).some(isObject) ? Object.fromEntries(flattenEntries(item)) : item));
}

/** Parses JSON Lines, or one JSON document: an array of records or a single record. */
export function parseJsonLines(text: string): FileTable {
  const records = /^\s*(\[|\{\s*\n)/.test(checkString(text, "The file's text"))
    ? parseJsonObjects(text, "The file")
    : text.split("\n").flatMap((line, index) => (line.trim() ? parseJsonObjects(line, `Line ${index + 1}`) : []));
  return { names: listColumnNames(records), records, notes: [] };
}

/** Parses `text` as JSON if it starts like a JSON record, and otherwise as CSV. */
export function parseTable(text: string, settings?: Pick<ReadSettings, "columns" | "extra">): FileTable {
  return /^\s*(\[\s*)?\{\s*"/.test(text) ? parseJsonLines(text) : parseCsv(text, settings);
}

function formatCell(value: unknown): string {
  if (typeof value !== "object" || value === null || value instanceof Date) return encodeCell(value);
  return Array.isArray(value) && !value.some(isObject) ? value.map(formatCell).join("; ") : formatJson(value);
}

/** Like `JSON.stringify`, but writes a bigint as a number. */
export function formatJson(value: unknown): string {
  const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };
  return JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? rawJSON(String(item)) : item));
}

/** Formats a table as chunks of UTF-8 CSV, in which no cell is evaluated as a formula. */
export function* formatCsv(
  { names, records }: Pick<FileTable, "names" | "records">,
  delimiter: "," | "\t" | ";" | "|" = ",",
): Generator<Uint8Array<ArrayBuffer>> {
  const formatColumns = (columns: string[][], rowCount: number) =>
    getEngine().writeDelimited(columns, rowCount, delimiter.charCodeAt(0)) as Uint8Array<ArrayBuffer>;
  yield formatColumns(
    names.map((name) => [name]),
    1,
  );
  for (let start = 0; start < records.length; start += ROWS_PER_CHUNK) {
    const chunk = records.slice(start, start + ROWS_PER_CHUNK);
    yield formatColumns(
      names.map((name) => chunk.map((record) => formatCell(Object.hasOwn(record, name) ? record[name] : null))),
      chunk.length,
    );
  }
}
