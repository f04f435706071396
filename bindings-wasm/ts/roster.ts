import { encodeCell, encodeRecord } from "./cells.js";
import { checkOptionsObject } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { RosterHandle } from "./generated/glue.js";
import type { Check, DateOrder, NameOrder } from "./generated/types.js";
import { Handle } from "./handle.js";
import { type PatientRecord, type ReadSettings, toRows } from "./input.js";
import { Model } from "./model.js";

type Id = string | number | bigint;
/** A record's id, with its source where ids repeat across sources. */
type Key = Id | { id: Id; source?: string | null | undefined };

export interface RosterOptions extends Omit<ReadSettings, "extra"> {
  /** The untrained default if absent. */
  model?: Model | null | undefined;
}

export interface CheckOptions {
  /** The maximum number of patients to return. The default is 5. */
  limit?: number | undefined;
  /** The record being edited. It is left out, with the other records of its `patient_id`. */
  exclude?: Key | null | undefined;
  /** How to read the query's birth date. */
  date_order?: DateOrder | undefined;
  /** Which name comes first in the query's full name. */
  name_order?: NameOrder | undefined;
}

export interface RankOptions extends RosterOptions, CheckOptions {
  /** @internal Lists every candidate, because a server has already graded each as a match. */
  list_all?: boolean | undefined;
}

function toRosterKey(key: Key): { id: string; source: string | undefined } {
  if (typeof key !== "object" || key === null) return { id: encodeCell(key), source: undefined };
  return { id: encodeCell(key.id), source: key.source === undefined ? undefined : encodeCell(key.source) };
}

function toCheckOptions({ exclude, ...rest }: CheckOptions): object {
  return { ...rest, exclude: exclude === undefined || exclude === null ? undefined : toRosterKey(exclude) };
}

/** An extra column is evidence only under a model that compares it, and such a model brings its own. */
function toReadSettings({ ...settings }: Omit<RosterOptions, "model">): object {
  if (!("extra" in settings)) return settings;
  const message = "A roster reads the extra columns of its model. Train a model with `extra`, and pass that.";
  throw new SamePatientError("invalid_input", message, { field: "extra" });
}

/** An in-memory index of records that is searched for duplicates of a new registration. */
export class Roster {
  #handle: Handle<RosterHandle>;

  /** A record may have a `patient_id`, which says whose it is. One without an `id` is known by its position. */
  constructor(records: Iterable<PatientRecord> = [], options?: RosterOptions) {
    const { model, ...settings } = checkOptionsObject(options);
    const inner = new (getEngine().RosterHandle)(toRows(records), Model.unwrap(model), toReadSettings(settings));
    this.#handle = new Handle("Roster", inner);
  }

  /** Reads a snapshot that `save`, or Python's `Roster.to_bytes`, wrote. It holds its own model and date order. */
  static load(snapshot: Uint8Array | ArrayBuffer, options?: Pick<RosterOptions, "columns">): Roster {
    const bytes = ArrayBuffer.isView(snapshot)
      ? new Uint8Array(snapshot.buffer, snapshot.byteOffset, snapshot.byteLength)
      : snapshot instanceof ArrayBuffer && new Uint8Array(snapshot);
    if (!bytes) throw new SamePatientError("invalid_input", "A snapshot is a Uint8Array or an ArrayBuffer.");
    const inner = getEngine().RosterHandle.load(bytes, { columns: checkOptionsObject(options).columns });
    const roster = new Roster();
    roster.free();
    roster.#handle = new Handle("Roster", inner);
    return roster;
  }

  /** The number of records. */
  get size(): number {
    return this.#handle.get().size();
  }

  /** Finds the patients who resemble `record`, whose values may be incomplete. */
  check(record: PatientRecord, options?: CheckOptions): Check {
    return this.#handle.get().check(encodeRecord(record), toCheckOptions(checkOptionsObject(options)));
  }

  /** Adds a record whose id is new to its source, and returns that id. One without an id is numbered. */
  add(record: PatientRecord): string {
    return this.#handle.get().add(encodeRecord(record));
  }

  /** Replaces the record that has this one's id. */
  update(record: PatientRecord): void {
    this.#handle.get().update(encodeRecord(record));
  }

  /** Removes a record. The source is needed only if several have this id. */
  remove(id: Key, source?: string | null): void {
    this.#handle.get().remove(toRosterKey(typeof id === "object" ? id : { id, source }));
  }

  /** A snapshot, which holds patients' values. SSNs and other identifiers are left out unless asked for. */
  save(options?: { identifiers?: boolean | undefined }): Uint8Array {
    return this.#handle.get().save(checkOptionsObject(options).identifiers === true);
  }

  /** Frees the memory immediately, without waiting for garbage collection. */
  free(): void {
    this.#handle.free();
  }

  [Symbol.dispose](): void {
    this.free();
  }
}

/** Checks `record` against the `candidates` of a site's own look-up. Nothing is stored. */
export function rank(record: PatientRecord, candidates: Iterable<PatientRecord>, options?: RankOptions): Check {
  const { model, limit, exclude, list_all, ...settings } = checkOptionsObject(options);
  const [rows, check] = [toRows(candidates), { ...toCheckOptions({ limit, exclude }), list_all }];
  return getEngine().rank(encodeRecord(record), rows, Model.unwrap(model), toReadSettings(settings), check);
}
