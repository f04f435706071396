// A caller's table, and the ways to name its rows.

import { encodeCell } from "./cells.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { FrameHandle } from "./generated/glue.js";
import type { Field } from "./generated/types.js";
import { type ReadSettings, toRows } from "./input.js";
import { Model } from "./model.js";

/** A value of the id column. In a table without one, a row's index counted from zero. */
export type RowId = string | number;

/** A column and the field that it is read as. */
export interface ReadColumn {
  name: string;
  field: Field;
}

/** Two rows, by their ids or their indexes. Where an id repeats across sources, give its source too. */
export type RowPair =
  | { left_row: number; right_row: number }
  | { left: RowId; right: RowId; left_source?: string | undefined; right_source?: string | undefined };

/** A reviewer's decision on two rows. A pair from `review` with `same` added is one. */
export type Label = RowPair & { same: boolean };

/** @internal */
export class Table<Row> {
  readonly rows: readonly Row[];
  readonly settings: ReadSettings;
  readonly columns: ReadColumn[];
  getId: (row: number) => RowId;
  getSource: (row: number) => string | undefined;
  /** The columns of the table that `row` came from. */
  getColumns: (row: number) => ReadColumn[] = () => this.columns;
  #rowsById: Map<string, number[]> | undefined;

  private constructor(rows: readonly Row[], settings: ReadSettings, columns: [string, Field][]) {
    this.rows = rows;
    this.settings = settings;
    this.columns = columns.map(([name, field]) => ({ name, field }));
    const [idKey, sourceKey] = ["id", "source"].map((field) => columns.find((column) => column[1] === field)?.[0]);
    const getCell = (row: number, key: string) => (rows[row] as Record<string, unknown>)[key];
    this.getId = (row) => {
      const id = idKey === undefined ? row : getCell(row, idKey);
      return typeof id === "number" ? id : encodeCell(id);
    };
    this.getSource = (row) => (sourceKey === undefined ? undefined : encodeCell(getCell(row, sourceKey)));
  }

  /** Reads the table into the engine's memory for the duration of `work`. */
  static read<Row, Result>(
    records: Iterable<Row>,
    settings: ReadSettings,
    model: Model | null | undefined,
    work: (frame: FrameHandle, table: Table<Row>) => Result,
  ): Result {
    const rows = toRows(records);
    const frame = new (getEngine().FrameHandle)(rows, settings, Model.unwrap(model));
    try {
      return work(frame, new Table([...rows], settings, frame.columns()));
    } finally {
      frame.free();
    }
  }

  /** The rows of several tables in order. A row without a source has its table's name. */
  static concatenate<Row>(tables: ReadonlyMap<string, Table<Row>>): Table<Row> {
    const parts = [...tables];
    const combined = new Table(
      parts.flatMap(([, table]) => table.rows),
      {},
      [],
    );
    const ids = parts.flatMap(([, table]) => table.rows.map((_, row) => table.getId(row)));
    const sources = parts.flatMap(([name, table]) => table.rows.map((_, row) => table.getSource(row) || name));
    combined.getId = (row) => ids[row] as RowId;
    combined.getSource = (row) => sources[row];
    const columns = parts.flatMap(([, table]) => table.rows.map(() => table.columns));
    combined.getColumns = (row) => columns[row] ?? [];
    combined.columns.push(...parts.flatMap(([, table]) => table.columns));
    return combined;
  }

  findRow(id: RowId, source: string | undefined, location: { field: string; row: number | null }): number {
    this.#rowsById ??= this.#indexIds();
    const rows = (this.#rowsById.get(String(id)) ?? []).filter(
      (row) => source === undefined || (this.getSource(row) ?? "") === source,
    );
    if (rows[0] === undefined)
      throw new SamePatientError("not_found", `No row has the \`${location.field}\` id.`, location);
    if (rows.length > 1) {
      const message = `Several rows have the \`${location.field}\` id. Give \`${location.field}_source\` too.`;
      throw new SamePatientError("duplicate_id", message, location);
    }
    return rows[0];
  }

  #indexIds(): Map<string, number[]> {
    const index = new Map<string, number[]>();
    this.rows.forEach((_, row) => {
      const id = String(this.getId(row));
      if (!index.get(id)?.push(row)) index.set(id, [row]);
    });
    return index;
  }
}

/** @internal The tables that the two rows of a pair come from: one table twice, or two that were linked. */
export class Sides<Left, Right = Left> {
  readonly left: Table<Left>;
  readonly right: Table<Right>;
  /** The engine numbers the right table's rows after the left's. */
  readonly rightStart: number;

  constructor(left: Table<Left>, right?: Table<Right>) {
    this.left = left;
    this.right = right ?? (left as Table<unknown> as Table<Right>);
    this.rightStart = right ? left.rows.length : 0;
  }

  findRows(pair: RowPair, row: number | null = null): [number, number] {
    const given: Partial<Record<string, unknown>> = pair ?? {};
    const find = (field: "left" | "right") => {
      const index = given[`${field}_row`] as number | undefined;
      if (index === undefined) {
        return this[field].findRow(given[field] as RowId, given[`${field}_source`] as string, { field, row });
      }
      if (Number.isInteger(index) && index >= 0 && index < this[field].rows.length) return index;
      throw new SamePatientError("not_found", `\`${field}_row\` is not a row of the table.`, { field, row });
    };
    return [find("left"), this.rightStart + find("right")];
  }

  /** Three numbers for each label, as src/dedupe.rs reads them. */
  encode(labels: Iterable<Label> = []): Uint32Array {
    const numbers = toRows(labels).flatMap((label, row) => {
      // The text "false" or "no" must never pass for true.
      if (typeof label?.same !== "boolean") {
        throw new SamePatientError("invalid_input", "A label's `same` must be true or false.", { field: "same", row });
      }
      return [...this.findRows(label, row), Number(label.same)];
    });
    return Uint32Array.from(numbers);
  }
}
