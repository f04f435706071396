// Look-ups that query a server over HTTP.

import { SamePatientError } from "../error.js";
import type { Lookup } from "./sources.js";

export interface ServerLookupOptions {
  /** Sent with each request, such as `Authorization`. Pass a function if they change. */
  headers?: HeadersInit | (() => HeadersInit | Promise<HeadersInit>);
}

export interface FhirLookupOptions extends ServerLookupOptions {
  /** The number of candidates to request. */
  count?: number;
}

const FHIR_JSON = "application/fhir+json";

function joinUrl(base: string | URL, path: string): string {
  return `${String(base).replace(/\/$/, "")}/${path}`;
}

async function postJson(
  url: string,
  body: unknown,
  mediaType: string,
  { headers: siteHeaders }: ServerLookupOptions,
  signal: AbortSignal,
  prefer?: string,
): Promise<Response> {
  const headers = new Headers(typeof siteHeaders === "function" ? await siteHeaders() : siteHeaders);
  headers.set("Content-Type", mediaType);
  headers.set("Accept", mediaType);
  if (prefer) headers.append("Prefer", prefer);
  return fetch(url, { method: "POST", headers, body: JSON.stringify(body), signal, cache: "no-store" });
}

function createStatusError({ status }: Response): SamePatientError {
  return new SamePatientError("io", `The look-up failed: HTTP status ${status}.`);
}

/** A look-up that calls `POST /lookup` of `samepatient serve` at the URL `base`. */
export function serverLookup(base: string | URL, options: ServerLookupOptions = {}): Lookup {
  return async (record, { signal, date_order, name_order }) => {
    const parameters = Object.entries({ date_order, name_order }).filter(([, value]) => value) as string[][];
    const query = parameters.length ? `?${new URLSearchParams(parameters)}` : "";
    const response = await postJson(joinUrl(base, `lookup${query}`), record, "application/json", options, signal);
    if (!response.ok) throw createStatusError(response);
    return response.json();
  };
}

/** A look-up that calls `Patient/$match` of the FHIR server whose base URL is `base`. */
export function fhirLookup(base: string | URL, { count = 20, ...options }: FhirLookupOptions = {}): Lookup {
  return async (_record, { patient, signal }) => {
    const parameter = [
      { name: "resource", resource: patient },
      { name: "count", valueInteger: count },
    ];
    const body = { resourceType: "Parameters", parameter };
    const url = joinUrl(base, "Patient/$match");
    const response = await postJson(url, body, FHIR_JSON, options, signal, "include-relatives");
    if (response.ok) return response.json();
    if (response.status === 400 && (await requiresMoreInput(response))) return null;
    throw createStatusError(response);
  };
}

async function requiresMoreInput(response: Response): Promise<boolean> {
  const outcome: { issue?: { code?: string }[] } = await response.json();
  return outcome.issue?.some(({ code }) => code === "required") ?? false;
}
