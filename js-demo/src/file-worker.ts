// Reads and deduplicates a file off the main thread.

import {
  type DedupeResult,
  dedupe,
  type Field,
  type FileTable,
  formatCsv,
  init,
  type Match,
  normalize,
  type Pair,
  type PatientRecord,
  parseCsv,
  type ReadSettings,
  recognizeColumn,
} from "samepatient";

export interface FileRequest {
  file: Blob;
  encoding: string;
  settings: ReadSettings;
}

export interface FileColumn {
  name: string;
  /** Null if the column is not read. */
  field: Field | null;
}

export interface DisplayPair {
  records: { name: string; details: string }[];
  match: Match;
  reason: string;
}

export interface Report {
  rowCount: number;
  patientCount: number;
  notes: string[];
  review: { count: number; first: DisplayPair[] };
  links: { count: number; first: DisplayPair[] };
  /** Each row under the engine's field names, with its patient id. */
  roster: PatientRecord[];
  download: Blob;
}

/** `columns` is also set after an error, once the header has been parsed. */
export interface FileResponse {
  columns: FileColumn[];
  report?: Report;
  error?: string;
}

const MAX_DISPLAYED_PAIRS = 15;
const NAME_FIELDS: Field[] = ["full_name", "given", "middle", "family", "suffix"];
const DETAIL_FIELDS: Field[] = ["birth_date", "birth_year", "sex", "address", "street", "city"];
/** Excel reads a CSV file as UTF-8 only if it starts with this. */
const BYTE_ORDER_MARK = "\ufeff";

function createDownload({ names, records }: FileTable, patientIds: readonly string[]): Blob {
  let idColumn = "patient_id";
  while (names.includes(idColumn)) idColumn = `new_${idColumn}`;
  const rows = records.map((record, row) => ({ ...record, [idColumn]: patientIds[row] }));
  return new Blob([BYTE_ORDER_MARK, ...formatCsv({ names: [...names, idColumn], records: rows })], {
    type: "text/csv",
  });
}

function createReport(
  table: FileTable<string>,
  columns: FileColumn[],
  result: DedupeResult<object>,
  { date_order, name_order, date_epoch }: ReadSettings,
): Report {
  const getValues = (row: number, field: Field) =>
    columns.filter((column) => column.field === field).map(({ name }) => table.records[row]?.[name] ?? "");
  const joinValues = (row: number, fields: Field[], separator: string) =>
    fields
      .flatMap((field) => getValues(row, field))
      .filter(Boolean)
      .join(separator);
  const describePairs = (pairs: Pair[]) => ({
    count: pairs.length,
    first: pairs.slice(0, MAX_DISPLAYED_PAIRS).map((pair) => {
      const match = result.explain(pair);
      return {
        records: [pair.left_row, pair.right_row].map((row) => ({
          name: joinValues(row, NAME_FIELDS, " "),
          details: joinValues(row, DETAIL_FIELDS, " · "),
        })),
        match: { ...match, grade: pair.grade },
        reason: pair.grade === "certain" ? match.reason : pair.reason,
      };
    }),
  });
  const fields = [...new Set(columns.flatMap(({ field }) => field ?? []))];
  const roster = result.patient_ids.map((patient_id, row) => {
    const record = Object.fromEntries(fields.map((field) => [field, getValues(row, field)]));
    // The desk does not know this file's settings, so they are applied here.
    const hasSettings = date_order || name_order || date_epoch;
    const values = hasSettings ? normalize(record, { date_order, name_order, date_epoch }) : record;
    return { ...values, id: `row ${row + 1}`, patient_id };
  });
  return {
    rowCount: table.records.length,
    patientCount: result.summary.patients,
    notes: table.notes,
    review: describePairs(result.review),
    links: describePairs(result.links.toSorted((a, b) => a.score - b.score)),
    roster,
    download: createDownload(table, result.patient_ids),
  };
}

function decodeFile(bytes: ArrayBuffer, encoding: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`It is not ${encoding.toUpperCase()} text. Choose its \`encoding\`.`);
  }
}

async function handleRequest({ file, encoding, settings }: FileRequest): Promise<FileResponse> {
  let columns: FileColumn[] = [];
  try {
    await init();
    const table = parseCsv(decodeFile(await file.arrayBuffer(), encoding), settings);
    const mappings = Object.entries(settings.columns ?? {}) as [Field, string[]][];
    columns = table.names.map((name) => {
      const field = recognizeColumn(name);
      const defaultField = field && settings.columns?.[field] ? null : field;
      return { name, field: mappings.find(([, names]) => names.includes(name))?.[0] ?? defaultField };
    });
    const result = dedupe(table.records, settings);
    for (const column of columns) {
      // A birth date in three columns is reported as one, named "year + month + day".
      const isDatePart = result.columns.some(
        ({ name }) => name !== column.name && name.split(" + ").includes(column.name),
      );
      if (!isDatePart) column.field = result.columns.find(({ name }) => name === column.name)?.field ?? null;
    }
    return { columns, report: createReport(table, columns, result, settings) };
  } catch (error) {
    return { columns, error: error instanceof Error ? error.message : "The file could not be read." };
  }
}

addEventListener("message", async ({ data }: MessageEvent<FileRequest>) => postMessage(await handleRequest(data)));
