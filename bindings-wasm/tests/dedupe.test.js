import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import Papa from "papaparse";
import { compare, dedupe, link, Model, train } from "samepatient";
import { ROOT } from "./support/project.js";

const EXAMPLE = Papa.parse(readFileSync(join(ROOT, "examples", "patients.csv"), "utf8"), {
  header: true,
  skipEmptyLines: true,
}).data;
const HOME = { street: "418 Larkspur Ave", zip: "02143", phone: "617-402-7718" };
const ROWS = [
  { id: 10, first_name: "Robert", last_name: "Zebrowski", dob: "1961-07-22", ...HOME, ward: { floor: 2 } },
  { id: 11, first_name: "Bob", last_name: "Zebrowski", dob: "07/22/1961", ...HOME, email: "rz@mailbox.org" },
  { id: 12, first_name: "Ingrid", last_name: "Tran", dob: "1990-07-21" },
].map(Object.freeze);

test("the example file is deduplicated with no false link, whatever its order", () => {
  const result = dedupe(EXAMPLE);
  assert.ok(result.links.length > 100);
  assert.deepEqual(
    result.links.filter((pair) => EXAMPLE[pair.left_row].true_person !== EXAMPLE[pair.right_row].true_person),
    [],
  );
  assert.equal(result.patients.length, result.summary.patients);
  assert.deepEqual(dedupe(EXAMPLE.toReversed()).patient_ids.toReversed(), result.patient_ids);
  for (const pair of [result.links[0], result.review[0]]) assert.equal(result.explain(pair).weight, pair.weight);
  assert.match(inspect(result), /^DedupeResult \{ rows: 1000,/);
});

test("records come back whole, and pairs are named by the id column", () => {
  const result = dedupe(new Set(ROWS));
  const [robert, bob, ingrid] = result.patient_ids;
  assert.deepEqual([robert === bob, robert === ingrid], [true, false]);
  assert.deepEqual(result.records[0], { ...ROWS[0], patient_id: robert });
  assert.deepEqual([result.links[0].left, result.links[0].right].toSorted(), [10, 11]);
  assert.equal(result.explain(10, "12").grade, "certainly-not");
  assert.throws(() => result.explain(0, 1), { kind: "not_found", field: "left" });
  const { size, values, from_row } = result.patients[0];
  assert.deepEqual([size, values.email, from_row.email], [2, "rz@mailbox.org", 1]);
  assert.equal(result.goldenRecords({ default: "longest" })[0].values.first_name, "Robert");
  result.free();
  assert.throws(() => result.explain(10, 11), /freed/);
});

test("a patient_id that is already there is never overwritten", () => {
  const rows = ROWS.map((row) => ({ ...row, patient_id: "ours" }));
  assert.throws(() => dedupe(rows).records, { field: "patient_id" });
  const [first] = dedupe(rows, { output_column: "mpi" }).records;
  assert.deepEqual([first.patient_id, first.mpi[0]], ["ours", "P"]);
});

test("decisions bind the result, and must be true or false", () => {
  const apart = dedupe(ROWS, { decisions: [{ ...dedupe(ROWS).links[0], same: false }] });
  assert.equal(apart.summary.patients, 3);
  assert.throws(() => dedupe(ROWS, { decisions: [{ left: 10, right: 12, same: "no" }] }), { field: "same", row: 0 });
  const twoSources = ROWS.map((row, index) => ({ ...row, id: 1, source: `s${index}` }));
  assert.throws(() => dedupe(twoSources, { decisions: [{ left: 1, right: 1, same: false }] }), {
    kind: "duplicate_id",
  });
  const decisions = [{ left: 1, left_source: "s0", right: 1, right_source: "s1", same: false }];
  assert.equal(dedupe(twoSources, { decisions }).summary.patients, 3);
});

test("an odd cell is missing, and a wrong table is refused", () => {
  assert.equal(dedupe([...ROWS, { id: 13, first_name: {}, last_name: "Abara", dob: () => 1 }]).summary.patients, 3);
  assert.deepEqual([dedupe([]).records, dedupe([]).patients], [[], []]);
  assert.throws(() => dedupe([ROWS[0], null]), { kind: "invalid_input", row: 1 });
  assert.throws(() => dedupe("patients.csv"), { kind: "invalid_input" });
  assert.throws(() => dedupe([{ name: { first: "Lee" } }]), { kind: "invalid_input", field: "name" });
  assert.throws(() => dedupe([{ colour: "red" }]), { kind: "no_usable_columns" });
  assert.throws(() => dedupe([ROWS[0], ROWS[0]]), { kind: "duplicate_id" });
  assert.throws(() => dedupe(new Array(2_000_001)), { kind: "limit_exceeded", message: /2000000/ });
});

test("two tables are linked under their own column names", () => {
  const lab = [
    { PT1: "Lee", PT2: "Abara", dob: "2001-05-19" },
    { PT1: "Robert", PT2: "Zebrowski", dob: "1961-07-22", ...HOME },
  ];
  const result = link([ROWS[2], ROWS[0]], lab, { right_columns: { given: "PT1", family: "PT2" }, one_to_one: true });
  assert.deepEqual(
    result.links.map(({ left, right, left_row, right_row }) => [left, right, left_row, right_row]),
    [[10, 1, 1, 1]],
  );
  assert.equal(result.left[1].patient_id, result.right[1].patient_id);
  assert.equal(result.explain(10, 1).grade, "certain");
});

test("training keeps its pins, counts its labels and holds no patient's value", () => {
  const labels = [{ left_row: 0, right_row: 1, same: EXAMPLE[0].true_person === EXAMPLE[1].true_person }];
  const model = train(EXAMPLE, { labels, pins: [{ field: "birth_date", m: 0.8 }] });
  assert.equal(model.report.labels, 1);
  assert.equal(model.toJSON().comparisons.find(({ field }) => field === "birth_date").levels[0].m, 0.8);
  assert.doesNotMatch(model.toJson(), new RegExp(EXAMPLE[0].last_name, "i"));
  assert.equal(dedupe(EXAMPLE, { model }).model.fingerprint, model.fingerprint);
  assert.throws(() => train(EXAMPLE, { labels_only: true }), { kind: "too_little_data" });
  assert.throws(() => train(EXAMPLE, { pins: [{ field: "given", mm: 1 }] }), { kind: "invalid_input" });
});

test("a model's extra column is read without being named again, and may be absent", () => {
  const rows = ROWS.map((row) => ({ ...row, birth_place: "Leeds" }));
  const model = Model.fromJson(dedupe(rows, { extra: ["birth_place"] }).model.toJson());
  const compared = ({ evidence }) => evidence.some(({ field }) => field.includes("birth_place"));
  assert.ok(compared(dedupe(rows, { model }).explain(10, 11)));
  assert.ok(compared(compare(rows[1], rows[2], { model })));
  assert.equal(dedupe(ROWS, { model }).summary.patients, 2);
});
