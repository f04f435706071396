// Linking two tables without sharing names.

import { checkOptionsObject } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { Grade } from "./generated/types.js";
import { type PatientRecord, type ReadSettings, toRows } from "./input.js";
import type { Pair } from "./result.js";
import { type RowId, Table } from "./table.js";

/** A row's id, its source if it has one, and its token columns. It is still protected health information. */
export type TokenRow = { id: RowId; source?: string } & Record<`token_${string}` | "secret_check", string>;

/** The patients that two token tables share. */
export interface TokenLinks {
  /** Enough links to span each patient. */
  links: Pair[];
  /** One pair of rows for each pair of patients in doubt, best first. */
  review: Pair[];
}

type PairTuple = [left: number, right: number, weight: number, score: number, Grade, method: string, reason: string];

/** Replaces each record by its id and a set of HMAC tokens. The secret has at least 16 bytes. */
export function tokenize(
  records: Iterable<PatientRecord>,
  secret: string | Uint8Array,
  options?: Omit<ReadSettings, "extra">,
): TokenRow[] {
  const bytes = typeof secret === "string" ? new TextEncoder().encode(secret) : secret;
  if (!(bytes instanceof Uint8Array)) {
    throw new SamePatientError("invalid_input", "`secret` must be a string or a Uint8Array.", { field: "secret" });
  }
  return Table.read(records, checkOptionsObject(options), undefined, (frame, table) => {
    const names: string[] = getEngine().getTokenColumns();
    const columns: string[][] = frame.tokenize(bytes);
    return table.rows.map((_, row) => {
      const source = table.getSource(row);
      const tokens = Object.fromEntries(names.map((name, index) => [name, columns[index]?.[row]]));
      return { id: table.getId(row), ...(source === undefined ? {} : { source }), ...tokens } as TokenRow;
    });
  });
}

/** Links two tables that `tokenize` made with the same secret. */
export function linkTokens(left: Iterable<TokenRow>, right: Iterable<TokenRow>): TokenLinks {
  const [leftRows, rightRows] = [toRows(left), toRows(right)];
  const names: string[] = getEngine().getTokenColumns();
  const getNames = (rows: readonly TokenRow[]) => names.filter((name) => rows.some((row) => name in Object(row)));
  const toPair = ([left_row, end, weight, score, grade, method, reason]: PairTuple): Pair => {
    const right_row = end - leftRows.length;
    const [left, right] = [leftRows[left_row]?.id ?? left_row, rightRows[right_row]?.id ?? right_row];
    return { left, right, left_row, right_row, weight, score, grade, method, reason };
  };
  const [links, review]: [PairTuple[], PairTuple[]] = getEngine().linkTokens(
    leftRows,
    getNames(leftRows),
    rightRows,
    getNames(rightRows),
  );
  return { links: links.map(toPair), review: review.map(toPair) };
}
