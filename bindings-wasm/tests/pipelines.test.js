import assert from "node:assert/strict";
import { test } from "node:test";
import { dedupe, evaluate, link, linkTokens, tokenize } from "samepatient";

const ADA = { given: "Ada", family: "Okafor", birth_date: "1984-03-21", street: "418 Larkspur Ave" };
const BEN = { given: "Ben", family: "Rourke", birth_date: "1961-07-22", street: "9 Quarry Rd" };
const SECRET = "0f9c1e7a5b3d42e8a6c4f1b7d9e2a3c5";

test("mustLink joins a group and lists its conflict", () => {
  const rows = [ADA, BEN].map((row) => ({ ...row, id: 5 }));
  const result = dedupe(rows, { mustLink: "id" });
  assert.deepEqual([result.links[0].method, result.mustLinkConflicts.length], ["must_link", 1]);
  assert.throws(() => dedupe(rows, { mustLink: "member", columns: { id: null } }), { kind: "missing_column" });
});

test("previousIds keeps ids and lists the new ones", () => {
  const result = dedupe([BEN, ADA, { ...ADA, patient_id: "kept id" }], { previousIds: "patient_id" });
  const [added, ...kept] = result.records.map((row) => row.patient_id);
  assert.deepEqual(kept, ["kept id", "kept id"]);
  assert.deepEqual(result.idChanges, [{ change: "new", previous_id: null, patient_id: added, rows: 1 }]);
});

test("several sources may have different keys", () => {
  const lab = [{ FN: "Ben", surname: "Rourke", dob: "07/22/1961", address: "9 Quarry Road" }];
  const result = dedupe({ clinic: [ADA, BEN], lab }, { columns: { lab: { given: "FN" } } });
  assert.equal(result.records.lab[0].patient_id, result.records.clinic[1].patient_id);
  assert.deepEqual([result.links[0].left_source, result.links[0].right_source].sort(), ["clinic", "lab"]);
  assert.equal(result.explain({ left: 1, left_source: "clinic", right: 0, right_source: "lab" }).grade, "certain");
  assert.deepEqual(result.patients.map((patient) => patient.values.given).sort(), ["Ada", "Ben"]);
});

test("thresholds replace the model's", () => {
  const rows = [ADA, { ...ADA, given: "Adaa", street: null }];
  assert.equal(dedupe(rows, { thresholds: { link: 1, review: 0.001 } }).review.length, 1);
  assert.throws(() => dedupe(rows, { thresholds: { link: 0.5, review: 0.9 } }), { field: "thresholds" });
});

test("getPairs has every scored pair, with bits that sum to its weight", () => {
  const pairs = link([ADA, ADA], [ADA, ADA]).getPairs(0.5);
  assert.equal(pairs.length, 4);
  const bits = Object.entries(pairs[0]).filter(([key]) => key.endsWith("_bits"));
  assert.ok(Math.abs(bits.reduce((sum, [, value]) => sum + value, 0) - pairs[0].weight) < 1e-9);
  assert.ok(pairs[0].linked);
});

test("metrics, the estimate and a labelled sample describe the run", () => {
  using result = dedupe([ADA, ADA, ADA, BEN]);
  const summarize = ({ size, density, bridges, distinct_given }) => [size, density, bridges, distinct_given];
  assert.deepEqual(result.getClusterMetrics().map(summarize), [
    [3, 1, 0, 1],
    [1, 1, 0, 1],
  ]);
  assert.equal(result.estimateQuality().linked_pairs, 3);
  const labels = result.samplePairs(12).map((pair) => ({ ...pair, same: true }));
  assert.deepEqual(evaluate(result, labels).precision_interval, [1, 1]);
});

test("tokens link a typo, hold a twin and refuse another secret", () => {
  const left = tokenize([{ ...ADA, id: "a" }], SECRET);
  const others = [
    { ...ADA, family: "Okafro" },
    { ...ADA, given: "Ida" },
  ];
  const { links, review } = linkTokens(left, tokenize(others, SECRET));
  assert.deepEqual([links.length, links[0].left, links[0].right, review[0].right], [1, "a", 0, 1]);
  assert.throws(() => linkTokens(left, tokenize(others, `${SECRET}x`)), { kind: "conflict" });
  assert.throws(() => tokenize(others, "short"), { field: "secret" });
});
