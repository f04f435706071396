import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import {
  compare,
  dedupe,
  escapeCell,
  hashKey,
  Model,
  matchKey,
  normalize,
  Roster,
  recognizeColumn,
  SamePatientError,
} from "samepatient";

const ROBERT = { given: "Robert", family: "Zebrowski", birth_date: "1961-07-22", phone: "617-402-7718" };
const BOB = { ...ROBERT, given: "Bob" };

test("a match behaves as plain data, and its evidence adds up", () => {
  const match = compare(ROBERT, BOB);
  assert.equal(match.grade, "certain");
  assert.ok(Math.abs(match.evidence.reduce((sum, { bits }) => sum + bits, 0) - match.weight) < 1e-9);
  assert.deepEqual(structuredClone(compare(ROBERT, BOB)), { ...match });
  assert.deepEqual(JSON.parse(JSON.stringify(compare(ROBERT, BOB))), { ...match });
  assert.match(inspect(match), /nickname/);
  assert.doesNotMatch(inspect(match, { depth: 9 }), /zebrowski|4027718/i);
});

test("evidence that is read later is of the records and options as they were", () => {
  const [record, options] = [{ ...BOB, birth_date: "07/02/1961" }, { date_order: "mdy" }];
  const other = { ...ROBERT, birth_date: "1961-07-02" };
  const [late, now] = [compare(other, record, options), { ...compare(other, record, options) }];
  record.family = "Tran";
  options.date_order = "dmy";
  assert.deepEqual({ ...late }, now);
});

test("a Date is read as the intended day in any time zone", (t) => {
  const zone = process.env.TZ;
  t.after(() => (zone === undefined ? delete process.env.TZ : Object.assign(process.env, { TZ: zone })));
  for (process.env.TZ of ["Asia/Tokyo", "America/Los_Angeles", "Asia/Kolkata", "UTC"]) {
    for (const dob of [new Date("1984-03-11"), new Date(1984, 2, 11), new Date(1984, 2, 11, 23, 30)]) {
      assert.deepEqual(normalize({ dob }), { birth_date: "1984-03-11" }, process.env.TZ);
    }
  }
});

test("numbers, lists, identifiers and empty values are read", () => {
  const record = {
    zip: 2143,
    phone: [6174027718n, null, "617-402-3318"],
    identifiers: [{ system: "plan", value: 88214307 }],
    email: undefined,
    ssn: Number.NaN,
    dob: new Date(Number.NaN),
    family: "Tran\0given\0Lee",
  };
  const { phone, ...rest } = normalize(record);
  assert.deepEqual(phone.toSorted(), ["6174023318", "6174027718"]);
  assert.deepEqual(rest, {
    family: "TRAN GIVEN LEE",
    postal_code: "02143",
    identifiers: [{ system: "plan", value: "88214307" }],
  });
});

test("a wrong argument is a SamePatientError that quotes no value", () => {
  const circular = { date_order: "mdy" };
  circular.columns = circular;
  for (const [call, kind, field = null] of [
    [() => compare(ROBERT, "Zebrowski"), "invalid_input"],
    [() => compare(ROBERT, null), "invalid_input"],
    [() => compare(ROBERT, new Map(Object.entries(BOB))), "invalid_input"],
    [() => compare(ROBERT, { famly: "Zebrowski" }), "unknown_field", "famly"],
    [() => compare(ROBERT, { family: { text: "Zebrowski" } }), "invalid_input", "family"],
    [() => compare(ROBERT, BOB, { model: "basic" }), "invalid_input", "model"],
    [() => compare(ROBERT, BOB, { date_ordr: "dmy" }), "invalid_input", "date_ordr"],
    [() => compare(ROBERT, BOB, circular), "invalid_input"],
    [() => compare(ROBERT, BOB, Model.preset("basic")), "invalid_input"],
    [() => hashKey(matchKey({ family: "Zebrowski" }), "a secret of some length"), "invalid_input"],
    [() => hashKey("ZEBROWSKI"), "invalid_input"],
    [() => Model.fromJson("{"), "invalid_model"],
    [() => new Model(), "invalid_input"],
  ]) {
    assert.throws(
      call,
      (error) => {
        assert.ok(error instanceof SamePatientError && error instanceof Error, String(call));
        assert.deepEqual([error.kind, error.field], [kind, field], String(call));
        return !/zebrowski/i.test(error.message);
      },
      String(call),
    );
  }
});

test("arbitrary text scores symmetrically and does not crash the engine", () => {
  const fragments = ["\0", "\x01", "\x1f", "\ud800", "😀", "王", "|", "=", " ", "1984", "Jr", "/", "a".repeat(2000)];
  let seed = 7;
  const pick = () => {
    seed = (seed * 48271) % 2147483647;
    return fragments[seed % fragments.length];
  };
  const record = () =>
    Object.fromEntries(["given", "family", "dob", "address", "ssn"].map((key) => [key, pick() + pick() + pick()]));
  for (let round = 0; round < 200; round++) {
    const [a, b] = [record(), record()];
    assert.equal(compare(a, b).weight, compare(b, a).weight);
  }
});

test("a model survives JSON, and an edit changes it", () => {
  const basic = Model.preset("basic");
  assert.equal(Model.fromJson(JSON.stringify(basic)).fingerprint, basic.fingerprint);
  const document = basic.toJSON();
  document.thresholds.certain = 99;
  assert.equal(compare(ROBERT, ROBERT, { model: basic }).grade, "certain");
  assert.notEqual(compare(ROBERT, ROBERT, { model: Model.fromJson(document) }).grade, "certain");
});

test("a secret may be text or bytes", () => {
  const secret = "a secret that is long enough to use";
  assert.equal(hashKey(matchKey(ROBERT), secret), hashKey(matchKey(ROBERT), Buffer.from(secret)));
});

test("the core names columns and escapes cells", () => {
  assert.deepEqual(["Surname", "guarantor_name"].map(recognizeColumn), ["family", null]);
  assert.deepEqual(["=A1", "Tran"].map(escapeCell), ["'=A1", "Tran"]);
});

test("Temporal dates are read in any calendar", () => {
  const date = Temporal.PlainDate.from("1984-03-11");
  const lateEvening = date.toPlainDateTime("23:30");
  for (const dob of [date, date.withCalendar("hebrew"), lateEvening, lateEvening.toZonedDateTime("America/Denver")]) {
    assert.deepEqual(normalize({ dob }), { birth_date: "1984-03-11" }, String(dob));
  }
  assert.deepEqual(normalize({ dob: date.toPlainYearMonth() }), { birth_date: "1984-03" });
  assert.throws(() => normalize({ dob: Temporal.Duration.from({ years: 40 }) }), { kind: "invalid_input" });
});

class Person {
  #familyName = "Zebrowski";
  _firstName = "Robert";
  get firstName() {
    return this._firstName;
  }
  get lastName() {
    return this.#familyName;
  }
}

class Patient extends Person {
  phone = ROBERT.phone;
  get dob() {
    return ROBERT.birth_date;
  }
  get age() {
    return 65;
  }
}

function createFormData(record) {
  const formData = new FormData();
  for (const [key, value] of Object.entries(record)) formData.append(key, value);
  formData.append("csrf_token", "abc");
  formData.append("photo", new Blob(["image"]));
  return formData;
}

test("a class instance's getters and a FormData are read, as a record and as a row", () => {
  for (const record of [new Patient(), createFormData(ROBERT), new URLSearchParams(ROBERT)]) {
    assert.deepEqual(normalize(record), normalize(ROBERT));
    assert.equal(dedupe([record, record]).summary.patients, 1);
    assert.equal(new Roster([record]).check(ROBERT).matches[0].shown.name, "Robert Zebrowski");
  }
  const formData = createFormData(ROBERT);
  formData.append("phone", "617-402-3318");
  assert.equal(normalize(formData).phone.length, 2);
});

test("an undefined option is absent, and a null column is unread", () => {
  assert.equal(normalize(ROBERT, { columns: { phone: undefined }, date_order: undefined }).phone, "6174027718");
  assert.equal(normalize(ROBERT, { columns: { phone: null } }).phone, undefined);
});

test("a number above 2^53 is invalid, while a bigint keeps its digits", () => {
  assert.deepEqual(normalize({ national_id: 110105201903071234n }), { national_id: "110105201903071234" });
  assert.deepEqual(normalize({ national_id: Number(110105201903071234n), mrn: 2 ** 53 }), {});
  assert.deepEqual(normalize({ national_id: Number.MAX_SAFE_INTEGER }), { national_id: "9007199254740991" });
  const twins = ["Mia", "Zoe"].map((given) => ({ ...ROBERT, given, national_id: Number(110105201903071234n) }));
  assert.equal(dedupe(twins).summary.quality.find(({ field }) => field === "national_id").invalid, 2);
});

test("entries are read as objects, and an identifier may have a use", () => {
  const name_entries = [{ use: "current", given: "Ada", family: "Okafor" }];
  const identifiers = [{ use: "official", system: "plan", value: "88214307" }];
  assert.deepEqual(normalize({ name_entries }), normalize({ given: "Ada", family: "Okafor" }));
  assert.deepEqual(normalize({ identifiers }).identifiers, [{ system: "plan", value: "88214307" }]);
});

test("name_order applies to single records", () => {
  const [familyFirst, options] = [{ name: "Nagy Anna" }, { name_order: "family_first" }];
  assert.deepEqual(normalize(familyFirst, options), { given: "ANNA", family: "NAGY" });
  assert.equal(
    compare(familyFirst, familyFirst, options).weight,
    compare({ name: "Anna Nagy" }, { name: "Anna Nagy" }).weight,
  );
});
