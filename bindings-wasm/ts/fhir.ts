import { checkOptionsObject, checkString, toJson } from "./convert.js";
import { getEngine } from "./engine.js";
import type { PatientRecord, ReadSettings, TextRecord } from "./input.js";
import type { CommandOptions, Registry } from "./registry.js";

/** A FHIR R4 resource. Cast it to the types of your FHIR library. */
export interface Resource {
  resourceType: string;
  [element: string]: unknown;
}

/** A Patient as a record. */
export function toRecord(patient: object): TextRecord {
  return getEngine().fhirToRecord(patient, Date.now());
}

/** The current Patients of a Bundle, or a lone Patient, as records. Other resources give none. */
export function toRecords(resource: object): TextRecord[] {
  return getEngine().fhirToRecords(resource, Date.now());
}

/** A record as a Patient. A birth date is given only as far as it is sure. */
export function toPatient(record: PatientRecord, settings?: ReadSettings): Resource {
  return JSON.parse(getEngine().fhirToPatient(record, settings));
}

/** What a FHIR server would send. A refusal is an answer too, with an OperationOutcome. */
export interface Answer {
  /** The HTTP status. */
  status: number;
  resource: Resource;
  /** The ids of the patients that it is about, for an access trail. */
  patients: string[];
}

export interface QueryOptions {
  /** The server's FHIR base URL, which goes into links. */
  base?: string | undefined;
}

export interface FeedOptions extends Omit<CommandOptions, "reason">, QueryOptions {
  /** Refuse the identifiers of any other source. */
  source?: string | undefined;
}

/** `Patient/$match` for a Parameters resource or a bare Patient, or for the JSON text of one. */
export function match(
  registry: Registry,
  request: object | string,
  options?: QueryOptions & { include_relatives?: boolean | undefined },
): Answer {
  const includeRelatives = checkOptionsObject(options).include_relatives === true;
  return parseAnswer(
    registry.handle.get().fhirMatch(toJsonText(request), includeRelatives, getBase(options), Date.now()),
  );
}

/** `GET Patient?...`. `parameters` is anything that `URLSearchParams` takes. */
export function search(
  registry: Registry,
  parameters: URLSearchParams | Record<string, string> | string[][] | string,
  options?: QueryOptions,
): Answer {
  return parseAnswer(
    registry.handle.get().fhirSearch([...new URLSearchParams(parameters)], getBase(options), Date.now()),
  );
}

/** `Patient/$ihe-pix`: the other identifiers of the patient whom a `system|value` names. */
export function pix(
  registry: Registry,
  identifier: string,
  options?: QueryOptions & { target_systems?: readonly string[] | undefined },
): Answer {
  const targets = [checkOptionsObject(options).target_systems ?? []].flat().join(",") || undefined;
  return parseAnswer(
    registry.handle.get().fhirPix(checkString(identifier, "The identifier"), targets, getBase(options), Date.now()),
  );
}

/** `GET Patient/{id}`: the golden record, without an SSN. */
export function read(registry: Registry, patientId: string): Answer {
  return parseAnswer(registry.handle.get().fhirRead(checkString(patientId, "A patient's id"), Date.now()));
}

/** `PUT Patient?identifier=system|value`: adds or revises a record, or with a `replaced-by` link retires it. */
export function feed(registry: Registry, identifier: string, patient: object | string, options?: FeedOptions): Answer {
  return sendFeed(registry, identifier, toJsonText(patient), options);
}

/** `DELETE Patient?identifier=system|value`. */
export function remove(registry: Registry, identifier: string, options?: FeedOptions): Answer {
  return sendFeed(registry, identifier, undefined, options);
}

function sendFeed(registry: Registry, identifier: string, patient: string | undefined, options?: FeedOptions): Answer {
  const { source, base, ...rest } = checkOptionsObject(options);
  const only = source === undefined ? undefined : checkString(source, "The source");
  const condition = checkString(identifier, "The identifier");
  return parseAnswer(
    registry.handle.get().fhirFeed(...registry.getContext(rest), condition, patient, only, getBase({ base })),
  );
}

function parseAnswer([status, text, patients]: [number, string, string[]]): Answer {
  return { status, resource: JSON.parse(text), patients };
}

function toJsonText(resource: object | string): string {
  return typeof resource === "string" ? resource : toJson(resource);
}

function getBase(options?: QueryOptions): string {
  return checkString(checkOptionsObject(options).base ?? "http://localhost/fhir", "The base");
}
