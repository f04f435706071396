// Selects what the desk checks against, and keeps the header in step with it.

import type { PatientRecord } from "samepatient";
import type { Lookup, SamePatientCheck } from "samepatient/element";
import { formatCount, getById } from "./dom.js";

export const checker = document.querySelector("samepatient-check") as SamePatientCheck;

/** Patients registered in this page. They are added to every roster, so switching rosters does not lose them. */
const registered: PatientRecord[] = [];
let roster: { records: Promise<PatientRecord[]>; description: string } | undefined;
let serverUrl: string | undefined;

async function updateHeader(): Promise<void> {
  const [currentRoster, currentUrl] = [roster, serverUrl];
  const count = formatCount(registered.length);
  const text = currentUrl
    ? `Checking against ${currentUrl}${registered.length ? `, which lacks the ${count} registered here` : ""}`
    : `Checking against ${formatCount((await currentRoster?.records)?.length ?? 0)} ${currentRoster?.description}` +
      (registered.length ? ` and ${count} registered here` : "");
  if (roster === currentRoster && serverUrl === currentUrl) getById("source-note").textContent = text;
}

export function selectRoster(records: Promise<PatientRecord[]>, description: string): void {
  const isNewRoster = records !== roster?.records;
  if (isNewRoster) roster = { records, description };
  disconnectServer();
  if (!isNewRoster) return;
  checker.roster = records;
  // A roster that fails to load is reported by the element itself.
  for (const record of registered) checker.addRecord(record).catch(() => {});
}

export function selectServer(lookup: Lookup, url: string): void {
  serverUrl = url;
  checker.lookup = lookup;
  void updateHeader();
}

export function disconnectServer(): void {
  serverUrl = undefined;
  checker.lookup = null;
  getById("server-status").textContent = "";
  void updateHeader();
}

export async function addPatient(record: PatientRecord): Promise<void> {
  await checker.addRecord(record);
  registered.push(record);
  await updateHeader();
}
