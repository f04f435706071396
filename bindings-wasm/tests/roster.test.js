// What JavaScript adds to the roster. Its results are tested by the shared fixtures.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { lookUp, Model, Registry, Roster, rank } from "samepatient";

const RECORDS = [
  { id: 17, source: "clinic", firstName: "Cathy", lastName: "Nguyen", dob: new Date("1984-03-11") },
  { id: 17, source: "lab", firstName: "Omar", lastName: "Haddad", dob: "1971-09-30" },
];
const KATHY = { given: "Kathy", family: "Nguyen", birth_date: "03/11/1984" };

test("a record is named by id and source", () => {
  const roster = new Roster(RECORDS.values());
  assert.equal(roster.check(KATHY, { exclude: { id: 17, source: "clinic" } }).status, "none");
  const [match] = roster.check(KATHY, { exclude: { id: 17, source: "lab" } }).matches;
  assert.equal(match.id, "17");
  roster.remove(match);
  roster.remove(17, "lab");
  assert.equal(roster.size, 0);
});

test("a snapshot that Python wrote opens from any view of its bytes", () => {
  const file = readFileSync(new URL("../../fixtures/roster-v1.bin", import.meta.url));
  const padded = Uint8Array.from([0, 0, 0, ...file]);
  for (const bytes of [file, Uint8Array.from(file).buffer, padded.subarray(3)]) {
    assert.equal(Roster.load(bytes).check(KATHY).matches[0].shown.name, "Cathy M Nguyen");
  }
  assert.throws(() => Roster.load(file.subarray(0, -9)), { kind: "damaged" });
  assert.throws(() => Roster.load("roster.bin"), { kind: "invalid_input" });
});

test("wrong options are refused, and the roster remains usable", () => {
  const roster = new Roster(RECORDS);
  for (const options of [{ limit: -1 }, { limt: 3 }, { date_order: "ymd?" }]) {
    assert.throws(() => roster.check(KATHY, options), { kind: "invalid_input" });
  }
  assert.throws(() => rank(KATHY, RECORDS, { extra: ["birth_place"] }), { kind: "invalid_input", field: "extra" });
  assert.equal(roster.check(KATHY).status, "matches");
  roster.free();
  assert.throws(() => roster.check(KATHY), { kind: "invalid_input" });
});

test("the released snapshot and model open whole", () => {
  const readFixture = (name) => readFileSync(new URL(`../../fixtures/roster/${name}`, import.meta.url));
  const [roster, expected] = [Roster.load(readFixture("released.bin")), JSON.parse(readFixture("released.json"))];
  assert.equal(roster.size, expected.length);
  for (const { id, query } of expected) {
    const keys = roster.check(query, { limit: 50 }).matches.flatMap((match) => [match, ...match.others]);
    assert.ok(
      keys.some((key) => key.id === id),
      id,
    );
  }
  const getRates = ({ comparisons }) =>
    comparisons.map(({ field, levels }) => [field, levels.map(({ m, u }) => [m, u])]);
  const released = JSON.parse(readFixture("released-model.json"));
  assert.deepEqual(getRates(Model.fromJson(released).toJSON()), getRates(released));
});

test("name_order says how a query's full name is read", () => {
  const query = { name: "Nguyen Cathy", dob: "1984-03-11" };
  const isSwapped = ({ matches }) => matches[0].evidence.some(({ field }) => field === "name_order");
  assert.ok(isSwapped(new Roster(RECORDS).check(query)));
  assert.ok(!isSwapped(new Roster(RECORDS).check(query, { name_order: "family_first" })));
  const familyFirst = Roster.load(new Roster([query], { name_order: "family_first" }).save());
  assert.ok(!isSwapped(familyFirst.check(KATHY)) && !isSwapped(familyFirst.check(query)));
});

test("a restricted look-up needs an identifying query and returns no records", () => {
  const registry = new Registry({ actor: "test" });
  registry.feed({
    ...RECORDS[0],
    ssn: "536-90-4821",
    identifiers: [{ system: "plan", value: "88214307" }],
  });
  const names = { given: "Cathy", family: "Nguyen" };
  assert.equal(lookUp(registry, names).records.length, 1);
  assert.doesNotMatch(JSON.stringify(lookUp(registry, names)), /4821|88214307/);
  assert.deepEqual(lookUp(registry, names, { restricted: true }), { status: "too_little", matches: [], more: false });
  const { matches, records } = lookUp(registry, KATHY, { restricted: true, date_order: "mdy" });
  assert.deepEqual([matches[0].shown.name, records], ["Cathy Nguyen", undefined]);
});
