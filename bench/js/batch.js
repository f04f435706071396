// The measurements of the batch API and the registry. They use nothing of Node's, so that Chromium runs the same code.

import { Timer } from "./timing.js";

/**
 * @import { Host, Report } from "./timing.js"
 * @typedef {{ records: Record<string, string>[], people: string[], messages: string }} Data
 * @typedef {(api: typeof import("samepatient"), timer: Timer, data: Data) => Promise<void>} Scenario
 */

const SECRET = "a secret that only the benchmark uses";
const CALL_COUNT = 1000;
// A Bundle is one object, and no server returns one of a million Patients.
const MAX_BUNDLE_PATIENTS = 100_000;

/** @type {<T>(rows: T[]) => [T[], T[]]} */
const splitInHalves = (rows) => [rows.slice(0, rows.length >> 1), rows.slice(rows.length >> 1)];

/** @type {Scenario} */
async function measureResult({ dedupe, evaluate }, timer, { records, people }) {
  using result = await timer.measure("dedupe", () => dedupe(records));
  const pairs = Array.from({ length: CALL_COUNT }, (_, index) => result.links[index % result.links.length]);
  timer.measureCalls("explain", pairs, ({ left, right }) => result.explain(left, right).evidence);
  const features = {
    records: () => result.records,
    "golden records": () => result.goldenRecords(),
    evaluate: () => evaluate(result, people),
    get_pairs: () => result.getPairs(),
    get_cluster_metrics: () => result.getClusterMetrics(),
    estimate_quality: () => result.estimateQuality(),
    sample_pairs: () => result.samplePairs(200),
  };
  for (const [measure, work] of Object.entries(features)) await timer.measure(measure, work);
}

/** @type {Scenario} */
async function measureInputs({ dedupe, formatCsv, parseCsv, parseJsonLines }, timer, { records, people }) {
  // Options that each need a whole run share one; the Python and Rust benchmarks time them apart.
  const [left, right] = splitInHalves(
    records.map((record, row) => ({ ...record, person: people[row], old: `${row}` })),
  );
  const options = { mustLink: "person", previousIds: "old" };
  await timer.measure("two tables with must_link and previous_ids", () => dedupe({ left, right }, options).free());
  await timer.measure("dedupe a stream of records", async () => (await dedupe(iterateAsync(records))).free());
  const chunks = await timer.measure("write csv", () => [...formatCsv({ names: Object.keys(records[0]), records })]);
  await timer.measure("dedupe a stream of CSV bytes", async () => (await dedupe(new Blob(chunks).stream())).free());
  const csv = await new Blob(chunks).text();
  await timer.measure("read csv", () => parseCsv(csv));
  const jsonLines = records.map((record) => JSON.stringify(record)).join("\n");
  await timer.measure("read jsonl", () => parseJsonLines(jsonLines));
}

/** @type {<T>(items: T[]) => AsyncIterable<T>} */
async function* iterateAsync(items) {
  yield* items;
}

/** @type {Scenario} */
async function measureTokens({ tokenize, linkTokens }, timer, { records }) {
  const halves = splitInHalves(records);
  const tokens = await timer.measure("tokenize", () => halves.map((half) => tokenize(half, SECRET)));
  await timer.measure("link_tokens", () => linkTokens(...tokens).links);
}

/** @type {Scenario} */
async function measureRecords({ compare, fhir }, timer, { records }) {
  const others = records.slice(1, CALL_COUNT + 1);
  timer.measureCalls("compare", others, (other, row) => compare(records[row], other).grade);
  timer.measureCalls("compare, with evidence", others, (other, row) => compare(records[row], other).evidence);
  const entry = records.slice(0, MAX_BUNDLE_PATIENTS).map((record) => ({ resource: fhir.toPatient(record) }));
  const bundle = { resourceType: "Bundle", type: "collection", entry };
  await timer.measure("read FHIR Bundle", () => fhir.toRecords(bundle), { rows: entry.length });
}

/** @type {Scenario} */
async function measureRegistry({ Registry, fhir, hl7v2, lookUp }, timer, { records, messages }) {
  using registry = new Registry({ actor: "bench" });
  const [first, later] = splitInHalves(records);
  await timer.measure("first load", () => registry.load(first), { rows: first.length });
  await timer.measure("second load", () => registry.load(later), { rows: later.length });
  const batch = await timer.measure("accept_certain", () => registry.acceptCertain());
  await timer.measure("changes", () => registry.changes());
  await timer.measure("undo", () => registry.undo(batch));
  const forms = records.slice(0, CALL_COUNT).map(({ id, source, mrn, ...form }) => form);
  timer.measureCalls("check", forms, (form) => registry.check(form));
  timer.measureCalls("look-up", forms, (form) => lookUp(registry, form));
  const isAnswered = ({ given, family }) => fhir.search(registry, { given, family }).status === 200;
  timer.measureCalls("PDQm search", forms.slice(0, 200), isAnswered);
  const isAccepted = (message) => hl7v2.applyMessage(registry, message).code === "AA";
  timer.measureCalls("HL7 v2 messages", hl7v2.splitBatch(messages), isAccepted);
  const patientId = registry.patientOf(first[0].source, first[0].id);
  await timer.measure("erase_patient", () => registry.erasePatient(patientId, { reason: "benchmark" }));
  const snapshot = await timer.measure("snapshot", () => registry.snapshot());
  await timer.measure("reopen", () => new Registry().apply(snapshot).free());
}

/** @type {(host: Host, data: Data, report: Report) => Promise<void>} */
export async function measureAll(host, data, report) {
  const api = await import(host.entry);
  await api.init();
  const timer = new Timer(report);
  for (const run of timer.iterateRuns(data.records.length)) {
    for (const scenario of [measureResult, measureInputs, measureTokens, measureRecords, measureRegistry]) {
      // The others can still run after one has exceeded a memory limit.
      await scenario(api, timer, data).catch((error) => report({ measure: scenario.name, failed: String(error) }));
    }
    if (run === 0) report({ measure: "dedupe, first call", ...timer.best.get("dedupe") });
  }
}
