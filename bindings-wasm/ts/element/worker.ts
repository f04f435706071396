// Runs the engine off the main thread, so that it never blocks typing.

import { encodeCell, encodeRecord, listColumnNames } from "../cells.js";
import { getEngine, init } from "../engine.js";
import { SamePatientError } from "../error.js";
import { toPatient, toRecords } from "../fhir.js";
import type { Check, Form, FormField } from "../generated/types.js";
import type { PatientRecord, ReadSettings } from "../input.js";
import { Model } from "../model.js";
import { recognizeColumn } from "../record.js";
import { type RankOptions, Roster, rank } from "../roster.js";

/** How the site's records are read and scored. */
export interface Settings extends Pick<ReadSettings, "columns" | "name_order"> {
  model: string | undefined;
}

/** The options of one check. */
export interface QueryOptions extends Pick<ReadSettings, "date_order" | "name_order"> {
  limit: number;
  exclude: { id: string; source: string | undefined } | undefined;
}

interface Bundle {
  entry?: {
    resource?: { resourceType?: string; issue?: { severity?: string }[] };
    search?: { extension?: { url?: string }[] };
  }[];
}

/** `keys` are those of the records that the roster was built from. A snapshot has none. */
let loaded: { roster: Roster; keys: string[]; columns: Settings["columns"] } | undefined;
let cachedModel: { json: string; model: Model } | undefined;

function parseModel(json: string | undefined): Model | undefined {
  if (json === undefined) return undefined;
  if (cachedModel?.json !== json) cachedModel = { json, model: Model.fromJson(json) };
  return cachedModel.model;
}

function getRoster(): Roster {
  if (!loaded) throw new SamePatientError("not_found", "No roster is loaded.");
  return loaded.roster;
}

/** A roster numbers records that have no id, and `samepatient-use` would then open another patient's chart. */
function requireIds(records: PatientRecord[], columns: Settings["columns"]): PatientRecord[] {
  const idKeys = columns?.id
    ? [columns.id].flat()
    : listColumnNames(records).filter((key) => recognizeColumn(key) === "id");
  const row = records.findIndex(
    (record) => !idKeys.some((key) => encodeCell((record as Record<string, unknown>)[key]).trim()),
  );
  if (row < 0) return records;
  const message = `Record ${row} has no id. Give each one an \`id\`, or name its key in \`columns\`.`;
  throw new SamePatientError("invalid_input", message, { field: "id", row });
}

/** Throws, instead of returning no match, if unread `keys` may hold the names or the birth date. */
function requireCoverage(check: Check, keys: string[], columns: Settings["columns"]): Check {
  if (!check.matches.length && keys.length) getEngine().checkKeyCoverage(keys, { columns });
  return check;
}

const commands = {
  start: (wasm: string): Promise<void> => init({ wasm }),
  planForm: (form: Form): FormField[] => getEngine().planForm(form),
  checkFormCoverage(form: Form, filledIndexes: number[]): void {
    getEngine().checkFormCoverage(form, Uint32Array.from(filledIndexes));
  },
  load(data: Uint8Array | ArrayBuffer | PatientRecord[], { model, columns, name_order }: Settings): void {
    loaded?.roster.free();
    loaded = undefined;
    const roster = Array.isArray(data)
      ? new Roster(requireIds(data, columns), { model: parseModel(model), columns, name_order })
      : Roster.load(data, { columns });
    loaded = { roster, keys: Array.isArray(data) ? listColumnNames(data) : [], columns };
  },
  add(record: PatientRecord, { columns }: Settings): void {
    requireIds([record], columns);
    getRoster().add(record);
  },
  update: (record: PatientRecord): void => void getRoster().update(record),
  remove: (id: string, source: string | undefined): void => void getRoster().remove(id, source),
  check: (record: PatientRecord, options: QueryOptions): Check =>
    requireCoverage(getRoster().check(record, options), loaded?.keys ?? [], loaded?.columns),
  /** The record as a FHIR Patient, or null while it is not specific enough to search for. */
  prepareLookup(record: PatientRecord, { date_order, name_order }: QueryOptions): object | null {
    const query = getEngine().prepareQuery(encodeRecord(record), { date_order, name_order });
    return query && toPatient(query, { date_order });
  },
  rank(record: PatientRecord, candidates: PatientRecord[], options: QueryOptions, { model, columns }: Settings): Check {
    const check = rank(record, requireIds(candidates, columns), { ...options, model: parseModel(model), columns });
    return requireCoverage(check, listColumnNames(candidates), columns);
  },
  rankBundle(record: PatientRecord, bundle: object, options: QueryOptions, { model }: Settings): Check {
    const { entry = [] } = bundle as Bundle;
    // A server may report a search that it could not finish as an OperationOutcome among the entries.
    const issues = entry.flatMap(({ resource }) => resource?.issue ?? []);
    if (issues.some(({ severity }) => severity === "error" || severity === "fatal")) {
      throw new SamePatientError("io", "The look-up's Bundle reports an error.");
    }
    // The server may have matched on values that it does not disclose, so a patient that it graded is always listed.
    const list_all = entry.some(({ search }) => search?.extension?.some(({ url }) => url?.endsWith("/match-grade")));
    const rankOptions: RankOptions = { ...options, model: parseModel(model), list_all };
    return rank(record, requireIds(toRecords(bundle), undefined), rankOptions);
  },
  /** Applies `exclude` and `limit` to a check that a server made. */
  applyOptions(record: PatientRecord, { status, matches, more }: Check, options: QueryOptions): Check {
    const { exclude, limit } = options;
    const kept = matches.filter(
      ({ id, source }) => id !== exclude?.id || (source !== null && (exclude.source ?? source) !== source),
    );
    if (matches.length && !kept.length) return rank(record, [], options);
    return { status, matches: kept.slice(0, limit), more: Boolean(more) || kept.length > limit };
  },
};

export type Commands = typeof commands;

export interface Request {
  id: number;
  name: keyof Commands;
  args: unknown[];
}

export type Reply =
  | { id: number; value: unknown }
  | { id: number; error: Pick<SamePatientError, "kind" | "message" | "field" | "row"> }
  | { id: number; crashed: true };

async function handleRequest({ id, name, args }: Request): Promise<Reply> {
  try {
    return { id, value: await (commands[name] as (...args: unknown[]) => unknown)(...args) };
  } catch (error) {
    if (!(error instanceof SamePatientError)) return { id, crashed: true };
    return { id, error: { kind: error.kind, message: error.message, field: error.field, row: error.row } };
  }
}

addEventListener("message", async ({ data }: MessageEvent<Request>) => postMessage(await handleRequest(data)));
