import { encodeCell } from "./cells.js";
import { checkInteger, checkOptionsObject, checkString } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { RegistryHandle } from "./generated/glue.js";
import type {
  AuditEvent,
  AuditQuery,
  LoadOptions,
  LoadReport,
  Match,
  PatientChange,
  QueuePage,
  QueueQuery,
  Receipt,
  RegistryCheck,
  RegistryFigures,
  RegistryPatient,
  RegistrySettings,
  ReviewDecision,
  ReviewDetail,
  SettingsChange,
  SourceKey,
  StoredRecord,
} from "./generated/types.js";
import { Handle } from "./handle.js";
import { type PatientRecord, type ReadSettings, toRows } from "./input.js";
import { Model } from "./model.js";

export interface RegistryOptions {
  /** The actor of commands that name none. */
  actor?: string | undefined;
}

/** What the audit trail records of a command. */
export interface CommandOptions {
  /** Who gives it. Needed unless the registry was made with one. */
  actor?: string | undefined;
  /** When, as a date or in milliseconds since 1970. By default, now. */
  time?: Date | number | undefined;
  /** Why. A merge, a split and an erasure need one. */
  reason?: string | undefined;
}

export interface RegistryCheckResult {
  /** Tells too little input from nobody like this. */
  status: "too_little" | "none" | "matches";
  /** One for each patient, best first, with the key of the patient's best-fitting record. */
  matches: (Match & SourceKey & { patient_id: string })[];
}

type Id = string | number;
type ReasonedOptions = CommandOptions & { reason: string };
type ShownEntry = { entry: number; revision: number };

/**
 * A master patient index in memory: lasting ids, a review queue, reversible merges, golden records and an audit trail.
 *
 * It stores nothing itself. After a command, store `eventsSince` the `position` before it; `apply` takes them back.
 */
export class Registry {
  /** @internal */
  readonly handle: Handle<RegistryHandle>;
  readonly #actor: string | undefined;

  constructor(options?: RegistryOptions) {
    const { actor, ...unknown } = checkOptionsObject(options);
    rejectUnknownOptions(unknown);
    this.#actor = actor;
    this.handle = new Handle("Registry", new (getEngine().RegistryHandle)());
  }

  /** How many bytes of events there are. Each command that changes something adds to it. */
  get position(): number {
    return this.handle.get().position();
  }

  /** Events that were stored before this position hold erased values, until a `snapshot` replaces them. Zero if none. */
  get lastErasurePosition(): number {
    return this.handle.get().lastErasurePosition();
  }

  /** The events after an earlier `position`. They hold patients' values. */
  eventsSince(position: number): Uint8Array {
    return this.handle.get().eventsSince(checkInteger(position, "position"));
  }

  /** Everything in one block, which can replace all the events stored so far. */
  snapshot(): Uint8Array {
    return this.eventsSince(0);
  }

  /** Applies a snapshot to a new registry, or the events that follow `position`. On an error nothing changes. */
  apply(events: Uint8Array | ArrayBuffer): this {
    const bytes = events instanceof ArrayBuffer ? new Uint8Array(events) : events;
    if (!ArrayBuffer.isView(bytes)) throw new SamePatientError("invalid_input", "Events are a Uint8Array.");
    this.handle.get().apply(bytes);
    return this;
  }

  /** Forgets the commands after an earlier `position`, because their events could not be stored. */
  rewind(position: number): void {
    this.handle.get().rewind(checkInteger(position, "position"));
  }

  /** Stores a new record or version and matches it. It needs a `source`, and an `id` or else an `mrn`. */
  feed(record: PatientRecord, options?: Omit<CommandOptions, "reason"> & ReadSettings): Receipt {
    const { actor, time, ...settings } = checkOptionsObject(options);
    return this.handle.get().feed(...this.getContext({ actor, time }), record, settings);
  }

  /** Stores and matches a table's new and changed rows. The first load also trains the model. */
  load(records: Iterable<PatientRecord>, options?: LoadOptions & CommandOptions & ReadSettings): LoadReport {
    const { actor, time, columns, extra, date_order, name_order, date_epoch, ...rest } = checkOptionsObject(options);
    const adopted = rest.patient_id_column;
    const extras = adopted === undefined ? extra : [extra ?? [], adopted].flat();
    const settings = { columns, extra: extras, date_order, name_order, date_epoch };
    return this.handle.get().load(...this.getContext({ actor, time }), toRows(records), settings, rest);
  }

  /** Makes a record's id "not found". Its history stays. */
  remove(source: string, id: Id, options?: CommandOptions): Receipt {
    return this.#run("remove", { key: createKey(source, id) }, options);
  }

  /** Retires one of a source's ids in favour of another, and merges their patients. */
  replace(source: string, oldId: Id, newId: Id, options?: CommandOptions): Receipt {
    return this.#run("replace", { key: createKey(source, oldId), successor: encodeCell(newId) }, options);
  }

  /** Gives a record an id that its source has not used. The patient keeps its id, and `oldId` still resolves. */
  rename(source: string, oldId: Id, newId: Id, options?: CommandOptions): Receipt {
    return this.#run("rename", { key: createKey(source, oldId), new_id: encodeCell(newId) }, options);
  }

  /** Links a queued pair or holds it apart. With the `revision` that was shown, a changed entry is refused. */
  decide(entry: number, same: boolean, options?: CommandOptions & { revision?: number | undefined }): Receipt {
    const { revision, ...rest } = checkOptionsObject(options);
    return this.#run("decide", { decisions: [{ entry, same, revision }], skip_settled: false }, rest);
  }

  /** Records many decisions, or none if one is refused. Those that already hold are skipped. */
  decideAll(decisions: Iterable<ReviewDecision>, options?: CommandOptions): Receipt {
    return this.#run("decide", { decisions: toRows(decisions), skip_settled: true }, options);
  }

  /** Links every certain pair in the queue as one batch. With the `entries` that were shown, only those that are unchanged. */
  acceptCertain(options?: CommandOptions & { entries?: Iterable<ShownEntry> | undefined }): Receipt {
    const { entries, ...rest } = checkOptionsObject(options);
    const shown = entries && toRows(entries).map((review) => [review?.entry, review?.revision]);
    return this.#run("accept_certain", { entries: shown }, rest);
  }

  /** Joins two patients. With the `revisions` that were shown, a patient that has changed since is refused. */
  merge(
    first: string,
    second: string,
    options: ReasonedOptions & { revisions?: [number, number] | undefined },
  ): Receipt {
    const { revisions, ...rest } = checkOptionsObject(options);
    return this.#run("merge", { patients: [first, second], revisions }, rest);
  }

  /** Separates records from the rest of their patient. The patient's id stays with the record that it was issued for. */
  split(
    records: Iterable<{ source: string; id: Id }>,
    options: ReasonedOptions & { revision?: number | undefined },
  ): Receipt {
    const { revision, ...rest } = checkOptionsObject(options);
    return this.#run(
      "split",
      { records: toRows(records).map((key) => createKey(key?.source, key?.id)), revision },
      rest,
    );
  }

  /** Reverts a link, merge, split, decision, replacement or batch. Refused if event `as_of` or a later one changed its patients. */
  undo(event: number | Receipt, options?: CommandOptions & { as_of?: number | undefined }): Receipt {
    const { as_of, ...rest } = checkOptionsObject(options);
    return this.#run("undo", { event: typeof event === "object" ? event?.event : event, as_of }, rest);
  }

  /** Destroys every value of a patient in this registry. Replace the stored events with a new `snapshot` afterwards. */
  erasePatient(patientId: string, options: ReasonedOptions): Receipt {
    return this.#run("erase_patient", { patient_id: checkString(patientId, "A patient id") }, options);
  }

  /** Changes settings. Those left out stay as they are. */
  configure(change: SettingsChange, options?: CommandOptions): Receipt {
    return this.#run("configure", { change }, options);
  }

  /** Changes the model and rescores the queue. No link and no person's decision changes. */
  setModel(model: Model, options?: CommandOptions): Receipt {
    const { reason = "", ...rest } = checkOptionsObject(options);
    return this.handle.get().setModel(...this.getContext(rest), Model.unwrap(model), checkString(reason, "`reason`"));
  }

  /** The model in force. */
  get model(): Model {
    return Model.wrap(this.handle.get().model());
  }

  /** The settings in force. */
  get settings(): RegistrySettings {
    return this.handle.get().settings();
  }

  /** Records, patients, the queue's size, and the share of the past day's new records that a score linked. */
  figures(now?: Date | number): RegistryFigures {
    return this.handle.get().figures(toMilliseconds(now));
  }

  /** Finds the patients who look like a record, and stores nothing. */
  check(record: PatientRecord, options?: ReadSettings & { limit?: number | undefined }): RegistryCheckResult {
    const { limit = 5, ...settings } = checkOptionsObject(options);
    const found: RegistryCheck = this.handle.get().check(record, settings, checkInteger(limit, "limit", 1));
    const matches = found.matches.map(({ result, ...candidate }) => ({ ...candidate, ...result }));
    return { status: found.status, matches };
  }

  /** A patient's golden record and linked records. A merged-away id gives the patient that it went into. */
  patient(patientId: string): RegistryPatient {
    return this.handle.get().patient(checkString(patientId, "A patient id"));
  }

  /** The id of a record's patient. A replaced id gives its successor's; a removed one is `not_found`. */
  patientOf(source: string, id: Id): string {
    return this.handle.get().patientOf(encodeCell(source), encodeCell(id));
  }

  /** Every version of a record, oldest first, also if it was removed or replaced. */
  versions(source: string, id: Id): StoredRecord[] {
    return this.handle.get().versions(encodeCell(source), encodeCell(id));
  }

  /** The ids of the patients who have an identifier. A source is the system of its own ids and MRNs. */
  findIdentifier(system: string, value: Id): string[] {
    return this.handle.get().findIdentifier(encodeCell(system), encodeCell(value));
  }

  /** Every live record with its patient's id. */
  crosswalk(): (SourceKey & { patient_id: string })[] {
    const pairs: [SourceKey, string][] = this.handle.get().crosswalk();
    return pairs.map(([key, patient_id]) => ({ ...key, patient_id }));
  }

  /** The open entries, best first. */
  queue(query?: QueueQuery): QueuePage {
    return this.handle.get().queue(checkOptionsObject(query));
  }

  /** One entry, open or not, with both records and both patients. */
  review(entry: number): ReviewDetail {
    return this.handle.get().review(checkInteger(entry, "entry"));
  }

  /** The audit trail, newest first. With `patient_id` it is that patient's history. */
  audit(query?: AuditQuery): AuditEvent[] {
    return this.handle.get().audit(checkOptionsObject(query));
  }

  /** Each record whose patient id a merge or split changed, and each erased patient id, after the event `since`, oldest first. */
  changes(since?: number | null): PatientChange[] {
    return this.handle.get().changes(since === undefined || since === null ? undefined : checkInteger(since, "since"));
  }

  /** Frees the memory at once. */
  free(): void {
    this.handle.free();
  }

  [Symbol.dispose](): void {
    this.free();
  }

  /** @internal A command's actor and time. */
  getContext({ actor = this.#actor ?? "", time, ...unknown }: Omit<CommandOptions, "reason">): [string, number] {
    rejectUnknownOptions(unknown);
    return [checkString(actor, "`actor`"), toMilliseconds(time)];
  }

  #run(name: string, fields: object, options: CommandOptions | undefined): Receipt {
    const { reason = "", ...rest } = checkOptionsObject(options);
    return this.handle.get().execute(...this.getContext(rest), { [name]: { ...fields, reason } });
  }
}

function createKey(source: unknown, id: unknown): SourceKey {
  return { source: encodeCell(source), id: encodeCell(id) };
}

function rejectUnknownOptions(options: object): void {
  const [field] = Object.keys(options);
  if (field !== undefined)
    throw new SamePatientError("invalid_input", `\`${field}\` is not an option here.`, { field });
}

function toMilliseconds(time: Date | number | undefined): number {
  const value = time instanceof Date ? time.getTime() : (time ?? Date.now());
  if (Number.isFinite(value)) return value;
  throw new SamePatientError("invalid_input", "`time` is a Date, or milliseconds since 1970.", { field: "time" });
}
