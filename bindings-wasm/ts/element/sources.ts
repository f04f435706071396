// The two sources of candidates: a roster in the worker, and the site's own look-up.

import { getCellEncoder, toPlainRecord } from "../cells.js";
import { SamePatientError } from "../error.js";
import type { Check } from "../generated/types.js";
import type { PatientRecord, ReadSettings } from "../input.js";
import type { QueryOptions, Settings } from "./worker.js";
import type { WorkerClient } from "./worker-client.js";

type RosterData = readonly PatientRecord[] | Uint8Array | ArrayBuffer;

/** Records, a snapshot, a promise of either, or the URL of either. */
export type RosterSource = RosterData | Promise<RosterData> | string | URL;

export interface LookupContext extends Pick<ReadSettings, "date_order" | "name_order"> {
  /** Aborted once the response is stale. */
  signal: AbortSignal;
  /** The form's record as a FHIR Patient. */
  patient: object;
}

/**
 * Finds the patients who may be the one in the form. It returns records or a FHIR Bundle, which the element ranks; the
 * result of a roster's or registry's `check`, which is displayed as it is; or null if it needs more input. It throws if
 * the search failed.
 */
export type Lookup = (record: PatientRecord, context: LookupContext) => LookupResult | Promise<LookupResult>;
type LookupResult = readonly PatientRecord[] | { resourceType: "Bundle" } | Check | null;

export interface CandidateSource {
  /** Loads the source into `worker`. A call after a failure retries. */
  prepare(worker: WorkerClient): Promise<void>;
  check(worker: WorkerClient, record: PatientRecord, options: QueryOptions, signal: AbortSignal): Promise<Check>;
}

export const TOO_LITTLE: Check = { status: "too_little", matches: [], more: false };

type Edit = (worker: WorkerClient) => Promise<void>;

/** `postMessage` drops getters and rejects Temporal values, proxies and FormData, so values are encoded first. */
export function toCloneableRecord(record: PatientRecord): PatientRecord {
  if (typeof record !== "object" || record === null) return record;
  const copy = toPlainRecord(record);
  for (const [key, value] of Object.entries(copy)) {
    if (key === "extra") copy[key] = toCloneableRecord(value as object);
    else if (typeof value !== "string") copy[key] = getCellEncoder(key)(value);
  }
  return copy;
}

export class RosterCandidates implements CandidateSource {
  readonly #source: RosterSource;
  readonly #settings: Settings;
  /** Replayed in a restarted worker. */
  readonly #edits: Edit[] = [];
  #loading: { worker: WorkerClient; done: Promise<void> } | undefined;

  constructor(source: RosterSource, settings: Settings, previous?: RosterCandidates) {
    this.#source = source;
    this.#settings = settings;
    if (previous && previous.#source === source) this.#edits = previous.#edits;
  }

  prepare(worker: WorkerClient): Promise<void> {
    if (this.#loading?.worker === worker) return this.#loading.done;
    const loading = { worker, done: this.#load(worker) };
    loading.done.catch(() => {
      if (this.#loading === loading) this.#loading = undefined;
    });
    this.#loading = loading;
    return loading.done;
  }

  async applyEdit(worker: WorkerClient, edit: Edit): Promise<void> {
    await this.prepare(worker);
    await edit(worker);
    this.#edits.push(edit);
  }

  check(worker: WorkerClient, record: PatientRecord, options: QueryOptions): Promise<Check> {
    return worker.call("check", record, options);
  }

  async #load(worker: WorkerClient): Promise<void> {
    const source = this.#source;
    const generation = ++worker.rosterGeneration;
    const data = await wrapErrors("The roster did not load.", () =>
      typeof source === "string" || source instanceof URL ? downloadRoster(source) : source,
    );
    if (!(Array.isArray(data) || data instanceof Uint8Array || data instanceof ArrayBuffer)) {
      throw new SamePatientError("invalid_input", "A roster is an array of records or the bytes of a snapshot.");
    }
    // A slow download must not overwrite the roster that replaced it.
    if (generation !== worker.rosterGeneration) throw new SamePatientError("cancelled", "The roster was replaced.");
    const records = Array.isArray(data) ? data.map(toCloneableRecord) : data;
    await Promise.all([worker.call("load", records, this.#settings), ...this.#edits.map((edit) => edit(worker))]);
  }
}

async function downloadRoster(url: string | URL): Promise<unknown> {
  // Without no-store the browser would keep the patient list in its disk cache.
  const response = await fetch(url, { cache: "no-store" });
  if (!response.ok) throw new SamePatientError("io", `The roster did not load: HTTP status ${response.status}.`);
  return response.headers.get("Content-Type")?.includes("json") ? response.json() : response.arrayBuffer();
}

export class LookupCandidates implements CandidateSource {
  readonly #lookup: Lookup;
  readonly #settings: Settings;

  constructor(lookup: Lookup, settings: Settings) {
    this.#lookup = lookup;
    this.#settings = settings;
  }

  async prepare(): Promise<void> {}

  async check(worker: WorkerClient, record: PatientRecord, options: QueryOptions, signal: AbortSignal): Promise<Check> {
    const patient = await worker.call("prepareLookup", record, options);
    signal.throwIfAborted();
    if (!patient) return TOO_LITTLE;
    const lookup = this.#lookup;
    const context = { signal, patient, date_order: options.date_order, name_order: options.name_order };
    const result = await wrapErrors("The look-up failed.", () => lookup(structuredClone(record), context));
    if (result === null) return TOO_LITTLE;
    if (Array.isArray(result))
      return worker.call("rank", record, result.map(toCloneableRecord), options, this.#settings);
    if (isCheck(result)) return worker.call("applyOptions", record, result, options);
    if ((result as { resourceType?: string } | undefined)?.resourceType !== "Bundle") {
      const message = "The look-up must return an array of records, a FHIR Bundle, the result of a check, or null.";
      throw new SamePatientError("invalid_input", message);
    }
    return worker.call("rankBundle", record, result, options, this.#settings);
  }
}

function isCheck(result: unknown): result is Check {
  const { status, matches } = (result ?? {}) as Partial<Check>;
  if (!Array.isArray(matches) || !matches.every((match) => match?.shown && match.evidence)) return false;
  return matches.length ? status === "matches" : status === "none" || status === "too_little";
}

/** The site's own errors may quote a patient's value, so they are attached only as the `cause`. */
async function wrapErrors<T>(message: string, operation: () => T | Promise<T>): Promise<T> {
  try {
    return await operation();
  } catch (cause) {
    throw cause instanceof SamePatientError ? cause : Object.assign(new SamePatientError("io", message), { cause });
  }
}
