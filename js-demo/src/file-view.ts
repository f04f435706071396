import type { PatientRecord } from "samepatient";
import { renderBreakdown } from "./breakdown.js";
import { createElement, formatCount, getById } from "./dom.js";
import { deduplicateFile } from "./file-job.js";
import { nameControlsInMessage, readOptions, resetOptions, showColumns } from "./file-options.js";
import type { DisplayPair, Report } from "./file-worker.js";

const MAX_MEGABYTES = 200;
const status = getById("file-status");
let current: { file: File; controller: AbortController; report?: Report } | undefined;

function renderPair({ records, match, reason }: DisplayPair): HTMLElement {
  return createElement(
    "div",
    { className: "pair" },
    ...records.map(({ name, details }) =>
      createElement("p", {}, createElement("b", {}, name || "No name"), ` ${details}`),
    ),
    createElement("details", {}, createElement("summary", {}, reason), renderBreakdown(match)),
  );
}

function showReport(report: Report): void {
  const counts = {
    Rows: report.rowCount,
    Patients: report.patientCount,
    "Duplicate rows": report.rowCount - report.patientCount,
    "Pairs to review": report.review.count,
  };
  getById("figures").replaceChildren(
    ...Object.entries(counts).map(([name, count]) =>
      createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, formatCount(count))),
    ),
  );
  getById("skipped").textContent = report.notes.length ? `Skipped: ${report.notes.join("; ")}.` : "";
  for (const list of ["review", "links"] as const) {
    const { count, first } = report[list];
    const note =
      count > first.length ? `The first ${first.length} of ${formatCount(count)} pairs.` : count ? "" : "None.";
    getById(list).replaceChildren(...first.map(renderPair), createElement("p", { className: "muted" }, note));
  }
  getById("file-result").hidden = false;
}

/** Deduplicates `file` with the options that are selected. */
async function processFile(file: File): Promise<void> {
  current?.controller.abort();
  const job: typeof current = { file, controller: new AbortController() };
  current = job;
  getById("file-result").hidden = true;
  getById("file-options").hidden = false;
  status.className = "";
  status.textContent = `Deduplicating ${file.name}…`;
  try {
    if (file.size > MAX_MEGABYTES * 1e6) {
      throw new Error(`This page takes up to ${MAX_MEGABYTES} MB. The samepatient command takes larger files.`);
    }
    const { columns, report, error } = await deduplicateFile({ file, ...readOptions() }, job.controller.signal);
    showColumns(columns);
    if (!report) throw new Error(error);
    job.report = report;
    showReport(report);
    status.textContent = `${file.name}: ${formatCount(report.rowCount)} rows are ${formatCount(report.patientCount)} patients.`;
  } catch (error) {
    if (job.controller.signal.aborted) return;
    status.className = "failed";
    status.textContent = `${file.name} was not deduplicated. ${nameControlsInMessage((error as Error).message)}`;
  }
}

function openFile(file: File): void {
  resetOptions();
  void processFile(file);
}

function downloadResult(): void {
  if (!current?.report) return;
  const href = URL.createObjectURL(current.report.download);
  createElement("a", { href, download: `${current.file.name.replace(/\.\w+$/, "")}-deduped.csv` }).click();
  URL.revokeObjectURL(href);
}

export function initFileView(sample: File, sendToDesk: (records: PatientRecord[], fileName: string) => void): void {
  const input = getById<HTMLInputElement>("file-input");
  const drop = getById("drop");
  getById("choose").addEventListener("click", () => input.click());
  getById("sample").addEventListener("click", () => openFile(sample));
  getById("download").addEventListener("click", downloadResult);
  getById("use-at-desk").addEventListener(
    "click",
    () => current?.report && sendToDesk(current.report.roster, current.file.name),
  );
  getById("file-options").addEventListener("change", () => current && processFile(current.file));
  input.addEventListener("change", () => {
    if (input.files?.[0]) openFile(input.files[0]);
    input.value = "";
  });
  // The whole page accepts the drop, since a drop outside the target would otherwise open the file in the browser.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    drop.classList.add("over");
  });
  addEventListener("dragleave", () => drop.classList.remove("over"));
  addEventListener("drop", (event) => {
    drop.classList.remove("over");
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    location.hash = "file";
    openFile(file);
  });
}
