import { isFormData, toPlainRecord } from "./cells.js";
import { SamePatientError } from "./error.js";
import type { DateEpoch, DateOrder, Field, NameOrder } from "./generated/types.js";

/** A `Temporal` date, typed structurally so that users need no `lib` setting. */
type TemporalDate = { readonly [Symbol.toStringTag]: `Temporal.${string}` };

type Scalar = string | number | bigint | boolean | Date | TemporalDate | null | undefined;

/** An identifier, which compares only with others of its system. */
export interface Identifier {
  system: string;
  value: string | number;
}

type EntriesField = Extract<Field, `${string}_entries`>;

/** A whole name, address, phone or identifier: its `use` and its parts. */
export interface Entry {
  use: string;
  [part: string]: unknown;
}

/** The fields under their own names. Names, addresses, phones and emails may be lists. */
export type Fields = { [Name in Exclude<Field, "identifiers" | EntriesField>]?: Scalar | readonly Scalar[] } & {
  [Name in EntriesField]?: readonly (Entry | string)[] | string | null | undefined;
} & {
  identifiers?: readonly Identifier[] | null | undefined;
  /** Further evidence, for a model that compares it. */
  extra?: Readonly<Record<string, Scalar | readonly Scalar[]>> | undefined;
};

/** A plain object, a class instance or a FormData. Keys such as `first_name`, `surname` and `DOB` are recognized. */
export type PatientRecord = Fields | object;

/** A record as the engine writes it. */
export type TextRecord = { [Name in Exclude<Field, "identifiers">]?: string | string[] } & {
  identifiers?: { system: string; value: string }[];
  extra?: Record<string, string | string[]>;
};

/** How records are read, wherever they go in. */
export interface ReadSettings {
  /** The key or keys that hold a field, where their names do not say. Null leaves a field unread. */
  columns?: Readonly<Partial<Record<Field, string | readonly string[] | null>>> | undefined;
  /** Other keys to use as evidence. */
  extra?: readonly string[] | undefined;
  /** How to read dates such as 03/04/1980. */
  date_order?: DateOrder | undefined;
  /** Which name comes first in a full name such as "Nagy Anna". */
  name_order?: NameOrder | undefined;
  /** The day that numeric birth dates count from. */
  date_epoch?: DateEpoch | undefined;
}

/** Any iterable of records as an array. */
export function toRows<Row>(records: Iterable<Row>): readonly Row[] {
  if (typeof records !== "object" || records === null || !(Symbol.iterator in records)) {
    throw new SamePatientError("invalid_input", "A table must be an array or another iterable of records.");
  }
  const rows: Row[] = Array.isArray(records) ? records : [...records];
  return rows.some(isFormData) ? rows.map((row) => (isFormData(row) ? (toPlainRecord(row) as Row) : row)) : rows;
}
