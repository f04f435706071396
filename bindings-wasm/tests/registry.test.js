import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Registry } from "samepatient";
import { openRegistry } from "../../examples/registry-store.js";

const katherine = { given: "Katherine", family: "Okonkwo", birth_date: "1984-03-11", phone: "617-402-7718" };
const createVisit = (id, changes) => ({ source: "clinic", id, ...katherine, ...changes });

function createTemporaryDirectory(context) {
  const directory = mkdtempSync(join(tmpdir(), "registry-"));
  context.after(() => rmSync(directory, { recursive: true }));
  return directory;
}

test("the storage example reopens from events, from a snapshot and from both", (context) => {
  const directory = createTemporaryDirectory(context);
  const store = openRegistry(directory, { actor: "desk" });
  const assertReopens = () => assert.deepEqual(openRegistry(directory).registry.audit(), store.registry.audit());
  store.commit((registry) => registry.feed(createVisit(1)));
  store.commit((registry) => registry.feed(createVisit(2)));
  assertReopens();
  store.compact();
  assert.deepEqual(readdirSync(directory), ["0"]);
  assertReopens();
  assert.equal(store.commit((registry) => registry.acceptCertain()).pairs, 1);
  assertReopens();
});

test("the storage example rolls back a command that it could not store", (context) => {
  const directory = createTemporaryDirectory(context);
  const store = openRegistry(directory, { actor: "desk" });
  store.commit((registry) => registry.feed(createVisit(1)));
  mkdirSync(join(directory, "draft"));
  assert.throws(() => store.commit((registry) => registry.feed(createVisit(2))));
  assert.equal(store.registry.figures().records, 1);
});

test("damaged, repeated and newer events are refused", () => {
  const registry = new Registry({ actor: "desk" });
  registry.feed(createVisit(1));
  const changed = (offset) => registry.snapshot().map((byte, index) => (index === offset ? byte + 1 : byte));
  assert.throws(() => new Registry().apply(changed(100)), { kind: "damaged" });
  assert.throws(() => new Registry().apply(changed(4)), { kind: "unsupported_version" });
  assert.throws(() => registry.apply(registry.snapshot()), { kind: "damaged" });
  assert.equal(new Registry().apply(registry.snapshot().buffer).figures().records, 1);
});

test("a load returns its crosswalk, and check finds its patients", () => {
  const registry = new Registry({ actor: "nightly" });
  const rows = [1, 2].map((id) => ({ id, ...katherine, ward: "4B" }));
  const { summary, crosswalk } = registry.load(rows, { source: "clinic" });
  assert.deepEqual([summary.new, summary.certain], [2, 1]);
  const batch = registry.acceptCertain({ time: new Date(5000) });
  const { status, matches } = registry.check({ ...katherine, given: "Kathy" });
  assert.deepEqual([status, matches.map((match) => match.patient_id)], ["matches", [registry.patientOf("clinic", 1)]]);
  assert.equal(registry.check({ given: "K" }).status, "too_little");
  const [change] = registry.changes();
  assert.deepEqual(
    [change.old_patient_id, change.new_patient_id].sort(),
    crosswalk.map((row) => row.patient_id).sort(),
  );
  assert.deepEqual([change.time, registry.changes(change.event)], [5000, []]);
  assert.equal(registry.undo(batch).pairs, 1);
});

test("a decision on an entry that has changed is refused", () => {
  const registry = new Registry({ actor: "desk" });
  registry.feed(createVisit(1));
  const [entry] = registry.feed(createVisit(2)).reviews;
  const { revision } = registry.review(entry).review;
  registry.feed(createVisit(2, { given: "Kathy" }));
  assert.throws(() => registry.decide(entry, true, { revision }), { kind: "conflict" });
  assert.equal(registry.decideAll([{ entry, same: true }]).pairs, 1);
  assert.deepEqual(
    registry.versions("clinic", 2).map((version) => version.status),
    ["superseded", "live"],
  );
});

test("invalid arguments throw invalid_input", () => {
  const registry = new Registry({ actor: "desk" });
  for (const call of [
    () => new Registry().feed(createVisit(1)),
    () => new Registry({ auto_link: true }),
    () => registry.feed(katherine),
    () => registry.feed(createVisit(1), { time: "today" }),
    () => registry.configure({ autoLink: true }),
    () => registry.load([createVisit(1)], { fullSnapshot: true }),
    () => registry.decide(0, "no"),
    () => registry.review(-1),
    () => registry.apply("events"),
  ]) {
    assert.throws(call, { kind: "invalid_input" });
  }
  assert.equal(registry.position, 0);
});

test("version 1 events that Python wrote open", () => {
  const sample = (name) => readFileSync(new URL(`../../fixtures/registry/version_1.${name}`, import.meta.url));
  const rows = new Registry().apply(sample("events")).crosswalk();
  assert.deepEqual(
    rows.map((row) => `${row.source} ${row.id} ${row.patient_id}`),
    JSON.parse(sample("expected")).crosswalk,
  );
});

test("an erasure leaves no value in the storage example, and appended events still open", (context) => {
  const directory = createTemporaryDirectory(context);
  const store = openRegistry(directory, { actor: "desk" });
  store.commit((registry) => registry.feed({ source: "clinic", id: 1, given: "Thanh", family: "Dang" }));
  const { patient_id } = store.commit((registry) => registry.feed(createVisit("MRN-88213")));
  const before = store.registry.snapshot();
  store.commit((registry) => registry.erasePatient(patient_id, { reason: "request" }));

  const stored = Buffer.concat(readdirSync(directory).map((name) => readFileSync(join(directory, name))));
  for (const value of [...Object.values(katherine), "MRN-88213"]) assert.ok(!stored.includes(value));
  assert.ok(stored.includes("Thanh"));
  const replica = new Registry().apply(before).apply(store.registry.eventsSince(before.length));
  assert.deepEqual(replica.snapshot(), openRegistry(directory).registry.snapshot());
});

test("a steward's commands are refused if what was shown has changed", () => {
  using registry = new Registry({ actor: "desk" });
  const ids = [1, 2].map((id) => registry.feed(createVisit(id)).patient_id);
  const [{ entries }, revisions] = [registry.queue(), ids.map((id) => registry.patient(id).revision)];
  registry.feed(createVisit(2, { email: "k.okonkwo@example.org" }));
  assert.equal(registry.acceptCertain({ entries }).pairs, 0);
  assert.throws(() => registry.merge(...ids, { reason: "one chart", revisions }), { kind: "conflict" });
  const batch = registry.acceptCertain({ entries: registry.queue().entries });
  const records = [{ source: "clinic", id: 2 }];
  assert.throws(() => registry.split(records, { reason: "two people", revision: revisions[0] }), { kind: "conflict" });
  assert.throws(() => registry.undo(batch, { as_of: batch.event }), { kind: "conflict" });
});

test("a load adopts patient ids, keeps absent columns and clears empty ones", () => {
  const registry = new Registry({ actor: "nightly" });
  registry.load([createVisit(1, { eid: "E-17", sex: "F" })], { patient_id_column: "eid" });
  registry.load([{ source: "clinic", id: 1, phone: "" }]);
  const { golden } = registry.patient("E-17");
  assert.deepEqual([golden.sex, golden.phone], ["F", undefined]);
});
