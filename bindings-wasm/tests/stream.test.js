import assert from "node:assert/strict";
import { createReadStream, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { test } from "node:test";
import { compare, dedupe, link, Model, parseCsv, parseJsonLines, Registry, Roster, train } from "samepatient";
import { ROOT } from "./support/project.js";

const EXAMPLE_PATH = join(ROOT, "examples", "patients.csv");
const EXAMPLE = parseCsv(readFileSync(EXAMPLE_PATH, "utf8")).records;
const ROWS = EXAMPLE.slice(0, 200);

async function* generateRows() {
  yield* ROWS;
}

test("a stream of records or of a file's bytes gives the result of an array", async () => {
  const expected = dedupe(ROWS).patient_ids;
  const jsonLines = Buffer.from(ROWS.map((row) => JSON.stringify({ ...row, note: "é" })).join("\n"));
  const byteChunks = Array.from({ length: Math.ceil(jsonLines.length / 7) }, (_, index) =>
    jsonLines.subarray(7 * index, 7 * index + 7),
  );
  for (const stream of [generateRows(), Readable.from(ROWS), ReadableStream.from(ROWS), Readable.from(byteChunks)]) {
    assert.deepEqual((await dedupe(stream)).patient_ids, expected);
  }
  assert.deepEqual((await dedupe(createReadStream(EXAMPLE_PATH))).patient_ids, dedupe(EXAMPLE).patient_ids);
  assert.deepEqual(
    (await link(EXAMPLE.slice(200, 400), generateRows())).links,
    link(EXAMPLE.slice(200, 400), ROWS).links,
  );
  assert.deepEqual((await dedupe({ a: generateRows(), b: [] })).patient_ids, dedupe({ a: ROWS, b: [] }).patient_ids);
  assert.equal((await train(generateRows())).fingerprint, train(ROWS).fingerprint);
});

test("a stream's error rejects the job", async () => {
  await assert.rejects(dedupe(createReadStream(join(ROOT, "missing.csv"))), { code: "ENOENT" });
  await assert.rejects(dedupe(Readable.from([Buffer.from("given\nJosé", "latin1")])), { field: "encoding" });
});

test("progress is reported through the stages and never decreases", () => {
  const reports = [];
  dedupe(ROWS, { onProgress: (progress) => reports.push(progress) });
  const fractions = reports.map(({ fraction }) => fraction);
  assert.deepEqual(
    fractions,
    fractions.toSorted((a, b) => a - b),
  );
  assert.ok(["reading", "scoring", "clustering"].every((name) => reports.some(({ stage }) => stage === name)));
  assert.equal(reports.at(-1).rows, ROWS.length);
});

test("a signal ends a stalled stream and closes it", async () => {
  const stream = new PassThrough({ objectMode: true });
  stream.write(ROWS[0]);
  const controller = new AbortController();
  setImmediate(() => controller.abort());
  await assert.rejects(dedupe(stream, { signal: controller.signal }), { name: "AbortError" });
  assert.ok(stream.destroyed);
});

test("a signal or an exception in onProgress stops the matching, and the engine remains usable", () => {
  const [controller, stages] = [new AbortController(), []];
  const onProgress = ({ stage }) => stages.push(stage) && stage === "blocking" && controller.abort();
  assert.throws(() => dedupe(ROWS, { signal: controller.signal, onProgress }), { name: "AbortError" });
  assert.equal(stages.at(-1), "blocking");
  assert.throws(() => dedupe(ROWS, { onProgress: () => assert.fail("from the callback") }), /from the callback/);
  assert.equal(dedupe(ROWS).summary.rows, ROWS.length);
});

test("JSON Lines keeps long integers, flattens objects and names a bad line without quoting it", () => {
  const { records } = parseJsonLines('{"national_id": 110105201903071234, "address": {"city": "Lowell"}}\r\n\n');
  assert.deepEqual(records, [{ national_id: 110105201903071234n, "address.city": "Lowell" }]);
  assert.throws(() => parseJsonLines('{}\n{"given": Ingrid}'), { message: "Line 2 is not valid JSON." });
});

test("`using` frees every handle", () => {
  const [left, right] = ROWS.map(({ first_name, last_name }) => ({ first_name, last_name }));
  let calls;
  let match;
  {
    using roster = new Roster(ROWS);
    using registry = new Registry();
    using result = dedupe(ROWS);
    using model = Model.preset("basic");
    using _sharedModel = Model.default();
    match = compare(left, right, { model });
    calls = [() => roster.size, () => registry.position, () => result.explain("1", "2"), () => model.fingerprint];
    for (const call of calls) call();
  }
  for (const call of calls) assert.throws(call, /was freed/);
  assert.ok(match.evidence.length > 0 && Model.default().fingerprint);
});
