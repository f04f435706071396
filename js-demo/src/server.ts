// Connects the element to `samepatient serve`.

import { fhirLookup, type Lookup, serverLookup } from "samepatient/element";
import { getById } from "./dom.js";
import { checker, disconnectServer, selectServer } from "./source.js";

const CONNECTED_MESSAGE = "Connected. The desk now checks against the server.";
const ADVICE = "Check the address, the key and --allow-origin.";
const CONNECT_TIMEOUT_MS = 10_000;

/** Sends an empty query, which tests the address and the key and discloses no patient. */
async function verifyLookup(lookup: Lookup, signal: AbortSignal): Promise<void> {
  const result = await lookup({}, { signal, patient: { resourceType: "Patient" } });
  if (result !== null && !("status" in result || "resourceType" in result)) {
    throw new Error("The response is not a look-up's.");
  }
}

export function initServerPanel(): void {
  const form = getById<HTMLFormElement>("server");
  const status = getById("server-status");
  let controller: AbortController | undefined;
  const setStatus = (text: string, isError = false) => {
    status.textContent = text;
    status.className = isError ? "failed" : "";
  };
  getById("serve-command").textContent = `samepatient serve mpi.db --allow-origin ${location.origin}`;

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    controller?.abort();
    controller = new AbortController();
    const { signal } = controller;
    const values = new FormData(form);
    const url = String(values.get("address")).replace(/(\/fhir)?\/?$/, "");
    const headers = { Authorization: `Bearer ${String(values.get("token")).trim()}` };
    const lookup =
      values.get("protocol") === "fhir" ? fhirLookup(`${url}/fhir`, { headers }) : serverLookup(url, { headers });
    setStatus("Connecting…");
    try {
      await verifyLookup(lookup, AbortSignal.any([signal, AbortSignal.timeout(CONNECT_TIMEOUT_MS)]));
      selectServer(lookup, url);
      setStatus(CONNECTED_MESSAGE);
    } catch (error) {
      if (!signal.aborted) setStatus(`Not connected. ${(error as Error).message.replace(/\.?$/, ".")} ${ADVICE}`, true);
    }
  });
  form.addEventListener("reset", () => {
    controller?.abort();
    disconnectServer();
  });
  checker.addEventListener("samepatient-error", ({ detail }) => {
    if (checker.lookup) setStatus(`${detail.message} ${ADVICE}`, true);
  });
  checker.addEventListener("samepatient-result", ({ detail }) => {
    if (checker.lookup && detail.status !== "too_little") setStatus(CONNECTED_MESSAGE);
  });
}
