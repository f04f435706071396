// Runs the histories in fixtures/registry/, as the Rust and Python suites do. Its README gives the format.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { Model, Registry } from "samepatient";

const START_TIME = Date.UTC(2026, 0, 1);
const directory = new URL("../../fixtures/registry/", import.meta.url);
const parseKey = (name) => ({ source: name.split("/")[0], id: name.split("/")[1] });
const getPatientId = (registry, name) => registry.patientOf(...name.split("/"));

function runStep(registry, step, people, receipts, time) {
  const createRecord = (name, person) => ({ ...parseKey(name), ...people[person] });
  const options = { time, reason: "checked" };
  const createRows = () => Object.entries(step.rows).map((row) => createRecord(...row));
  return {
    feed: () => registry.feed(createRecord(step.record, step.person), { time }),
    remove: () => registry.remove(...step.record.split("/"), options),
    replace: () => registry.replace(...step.record.split("/"), step.successor, options),
    rename: () => registry.rename(...step.record.split("/"), step.successor, options),
    erase: () => registry.erasePatient(getPatientId(registry, step.record), options),
    decide: () => registry.decide(registry.queue({ conflict: step.kind }).entries[0].entry, step.same, options),
    merge: () => registry.merge(...step.records.map((name) => getPatientId(registry, name)), options),
    split: () => registry.split(step.records.map(parseKey), options),
    undo: () => registry.undo(receipts[step.step], options),
    accept_certain: () => registry.acceptCertain(options),
    configure: () => registry.configure(step.change, options),
    set_model: () => registry.setModel(Model.preset(step.preset), options),
    load: () => registry.load(createRows(), { ...step.options, ...options }),
  }[step.do]();
}

const listPatientIds = (registry) => registry.crosswalk().map((row) => [`${row.source}/${row.id}`, row.patient_id]);

function listPatients(registry) {
  const names = {};
  for (const [name, id] of listPatientIds(registry)) names[id] = [...(names[id] ?? []), name].sort();
  return Object.values(names).map((group) => group.join(" "));
}

function describeQueue(registry) {
  const describeEntry = ({ kind, result }) => [
    kind,
    ...(result.grade === "certain" ? ["certain"] : []),
    ...result.conflicts,
  ];
  return registry.queue().entries.map((entry) => describeEntry(entry).join(" "));
}

const describeRegistry = (registry) => [
  registry.crosswalk().map((row) => registry.patient(row.patient_id)),
  registry.queue(),
  registry.audit(),
  registry.changes(),
];

for (const file of readdirSync(directory).filter((name) => name.endsWith(".json"))) {
  const { people, histories } = JSON.parse(readFileSync(new URL(file, directory), "utf8"));
  for (const [name, steps] of Object.entries(histories)) {
    test(name, () => {
      const registry = new Registry({ actor: "steward" });
      const receipts = {};
      let firstIds = {};
      steps.forEach((step, number) => {
        const command = () => runStep(registry, step, people, receipts, START_TIME + number * 1000);
        const where = JSON.stringify(step);
        if (step.error) assert.throws(command, { kind: step.error }, where);
        else receipts[step.as] = command();
        firstIds = { ...Object.fromEntries(listPatientIds(registry)), ...firstIds };
        if (step.outcome) assert.equal(receipts[step.as].outcome, step.outcome, where);
        if (step.patients) assert.deepEqual(listPatients(registry).sort(), step.patients, where);
        if (step.queue) assert.deepEqual(describeQueue(registry).sort(), step.queue, where);
        for (const [record, values] of Object.entries(step.golden ?? {})) {
          const { golden } = registry.patient(getPatientId(registry, record));
          assert.deepEqual({ ...golden, ...values }, golden, where);
        }
        for (const [record, first] of Object.entries(step.has_first_id_of ?? {})) {
          assert.equal(getPatientId(registry, record), firstIds[first], where);
        }
      });
      assert.deepEqual(describeRegistry(new Registry().apply(registry.snapshot())), describeRegistry(registry));
    });
  }
}
