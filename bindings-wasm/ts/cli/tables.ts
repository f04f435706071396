// The output tables of `dedupe` and `link`, and the decisions that are read back from a review table.

import { encodeCell, listColumnNames } from "../cells.js";
import { getEngine } from "../engine.js";
import { SamePatientError } from "../error.js";
import type { FileTable } from "../files.js";
import type { BatchResult, GoldenPatient, Pair, SampledPair } from "../result.js";
import type { Label, Table } from "../table.js";
import type { OutputTable } from "./io.js";

type Row = Record<string, unknown>;

const SIDES = ["left", "right"] as const;
const DECISIONS = new Map<string, boolean | undefined>([
  ...["same", "yes", "y", "true", "1"].map((word) => [word, true] as const),
  ...["different", "no", "n", "false", "0"].map((word) => [word, false] as const),
  ...["", "unsure", "skip", "?"].map((word) => [word, undefined] as const),
]);

/** The values of `field` in one row, as one cell. */
function getCell(table: Table<unknown>, row: number, field: string): string {
  const record = table.rows[row] as Row;
  // Columns that the core joins, such as a birth date's three, are reported as one named "year + month + day".
  const getValue = (name: string) =>
    name in record
      ? record[name]
      : name
          .split(" + ")
          .map((part) => encodeCell(record[part]))
          .join(" ");
  return encodeCell(
    table
      .getColumns(row)
      .filter((column) => column.field === field)
      .flatMap(({ name }) => getValue(name)),
  );
}

/** A pair's ids, the sources of the sides that have one, and its other values except `excludedKeys`. */
function toPairRecord({ sides }: BatchResult, pair: Pair | SampledPair, excludedKeys: string[]): Row {
  const values = Object.entries(pair).filter(
    ([key]) => !/^(left|right)_(row|source)$/.test(key) && !excludedKeys.includes(key),
  );
  const sources = SIDES.map((side) => [`${side}_source`, sides[side].getSource(pair[`${side}_row`])]);
  return Object.fromEntries([...values, ...sources.filter(([, source]) => source !== undefined)]);
}

/** `emptyHeader` is the header of a table without rows. */
export function toTable(records: readonly object[], emptyHeader: string[]): OutputTable {
  return { names: records.length ? listColumnNames(records) : emptyHeader, records: records as Row[] };
}

export function createPairsTable(
  result: BatchResult,
  pairs: readonly Pair[],
  excludedKeys: string[] = [],
): OutputTable {
  return toTable(
    pairs.map((pair) => toPairRecord(result, pair, excludedKeys)),
    ["left", "right", "weight", "score", "grade", "method"],
  );
}

/** The pairs side by side, with an empty `decision` column. The core masks identifiers. */
export function createReviewTable(result: BatchResult, pairs: readonly (Pair | SampledPair)[]): OutputTable {
  const { sides } = result;
  const fields = new Set(SIDES.flatMap((side) => sides[side].columns.map(({ field }) => field)));
  const comparedFields = [...fields].filter(
    (field) => field !== "id" && field !== "source" && !field.endsWith("_entries"),
  );
  const records = pairs.map((pair) => {
    const cells = comparedFields.flatMap((field) =>
      SIDES.map((side) => [
        `${field} (${side})`,
        getEngine().formatReviewCell(field, getCell(sides[side], pair[`${side}_row`], field)),
      ]),
    );
    const { reason, score, ...keys } = toPairRecord(result, pair, ["weight", "grade", "method"]);
    return { decision: "", reason, score, ...Object.fromEntries(cells), ...keys };
  });
  return toTable(records, ["decision", "reason", "score", "left", "right"]);
}

export function createPatientsTable(
  result: BatchResult & { patients: GoldenPatient<Row>[] },
  idColumn: string,
): OutputTable {
  const table = result.sides.left;
  const columnNames = table.columns.flatMap(({ name }) => name.split(" + "));
  const names = listColumnNames(result.patients.map(({ values }) => values)).sort(
    (a, b) => columnNames.indexOf(a) - columnNames.indexOf(b),
  );
  const formatOrigin = (row: number | undefined) =>
    row === undefined ? null : [table.getSource(row) ?? "", table.getId(row)].filter((part) => part !== "").join(":");
  const records = result.patients.map(({ patient_id, size, values, from_row }) => ({
    [idColumn]: patient_id,
    records: size,
    ...values,
    ...Object.fromEntries(names.map((name) => [`${name}_from`, formatOrigin(from_row[name])])),
  }));
  return { names: [idColumn, "records", ...names, ...names.map((name) => `${name}_from`)], records };
}

/** The rows of several files: each row's source, the union of the other columns, and the patient id. */
export function createStackedTable(result: BatchResult, tables: FileTable[], idColumn: string): OutputTable {
  const stacked = result.sides.left;
  const sourceNames = stacked.columns.filter(({ field }) => field === "source").map(({ name }) => name);
  const names = tables
    .flatMap((table) => table.names)
    .filter((name) => name !== idColumn && !sourceNames.includes(name));
  const records = stacked.rows.map((record, row) => ({
    ...(record as Row),
    source: stacked.getSource(row),
    [idColumn]: result.patient_ids[row],
  }));
  return { names: [...new Set(["source", ...names, idColumn])], records };
}

export function parseDecisions({ names, records }: FileTable): Label[] {
  if (records.length && !["left", "right", "decision"].every((name) => names.includes(name))) {
    throw new SamePatientError("missing_column", "A table of pairs needs the columns left, right and decision.");
  }
  return records.flatMap((record, row) => {
    const getText = (name: string) => encodeCell(record[name]).trim();
    const word = getText("decision").toLowerCase();
    if (!DECISIONS.has(word)) {
      const message = `The decision of pair ${row + 1} is invalid. Write "same" or "different", or leave it empty.`;
      throw new SamePatientError("invalid_input", message, { field: "decision", row });
    }
    const same = DECISIONS.get(word);
    const [left_source, right_source] = SIDES.map((side) => getText(`${side}_source`) || undefined);
    return same === undefined
      ? []
      : [{ left: getText("left"), right: getText("right"), left_source, right_source, same }];
  });
}
