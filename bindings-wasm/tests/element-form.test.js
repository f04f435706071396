import assert from "node:assert/strict";
import { test } from "node:test";
import { setUpDeskTests } from "./support/desk.js";

const openDesk = setUpDeskTests();
const NAME_AND_DATE = `<input name="first_name" value="Kathy"><input name="last_name" value="Nguyen">
  <input name="dob" type="date" value="1984-03-11">`;
const KATHY = { given: "Kathy", family: "Nguyen", birth_date: "1984-03-11" };

/** The record that the element reads from these controls, or its error. */
async function readForm(t, controls, fields = null) {
  const desk = await openDesk(t, { controls, attributes: "" });
  const record = await desk.element.evaluate(async (it, map) => {
    let seen;
    it.fields = map;
    it.lookup = (typed) => {
      seen = typed;
      return [];
    };
    await it.check();
    return seen;
  }, fields);
  return record ?? desk.getLastError();
}

test("autocomplete names a field whatever the control is called", async (t) => {
  const controls = `<input name="a" autocomplete="given-name" value="Kathy">
    <input name="b" autocomplete="section-patient family-name" value="Nguyen">
    <input name="c" autocomplete="bday" value="1984-03-11"><input name="d" autocomplete="mobile tel" value="6174023318">`;
  assert.deepEqual(await readForm(t, controls), { ...KATHY, phone: "6174023318" });
});

test("names as web frameworks write them are understood", async (t) => {
  const controls = `<input name="patient[first_name]" value="Kathy"><input name="ctl00$Main$txtLastName" value="Nguyen">
    <input id="birthDate" value="1984-03-11"><input type="hidden" name="id" value="9">
    <input name="elements"><input type="password" name="password" value="secret">`;
  assert.deepEqual(await readForm(t, controls), KATHY);
});

test("another person's controls are never read, however the form marks them", async (t) => {
  const controls = `<h2>Patient</h2>${NAME_AND_DATE}
    <input name="emergency_phone" autocomplete="tel" value="1">
    <input name="x" autocomplete="section-guardian email" value="2">
    <label>Phone of next of kin <input name="mobile" value="3"></label>
    <fieldset><legend>Emergency contact</legend><input name="first_name" value="4"></fieldset>
    <p id="who">Policy holder</p><div role="group" aria-labelledby="who"><input name="ssn" value="5"></div>
    <h2>Person to notify</h2><h3>Address</h3><input name="street" value="6">
    <h2>Contact details</h2><input name="zip" value="02139">`;
  assert.deepEqual(await readForm(t, controls), { ...KATHY, postal_code: "02139" });
});

test("two controls for one field are an error until `fields` maps one", async (t) => {
  const controls = `${NAME_AND_DATE}<input name="surname" value="Tran"><input name="f17" value="02139"><input name="city" value="Lowell">`;
  const error = await readForm(t, controls);
  assert.deepEqual([error.kind, error.field], ["ambiguous_column", "family"]);
  assert.match(error.message, /last_name.*surname/);
  const fields = { family: "last_name", postal_code: "f17", city: null };
  assert.deepEqual(await readForm(t, controls, fields), { ...KATHY, postal_code: "02139" });
  assert.equal((await readForm(t, controls, { family: "lastname" })).kind, "missing_column");
});

test("a form with nothing to match on is a failure", async (t) => {
  assert.equal((await readForm(t, '<input name="q1" value="Kathy">')).kind, "no_usable_columns");
});

test("choices, several phones and a date in three parts are read as a person sees them", async (t) => {
  const controls = `<input name="first_name" value="Kathy"><input name="last_name" value="Nguyen">
    <label><input type="radio" name="gender" value="1" checked>Female</label>
    <label><input type="radio" name="gender" value="2">Male</label>
    <select name="birth_month"><option value="2" selected>March</option></select>
    <input name="birth_day" value="11"><input name="birth_year" value="1984">
    <input name="home_phone" value="6174023318"><input name="cell_phone" value="6174027718">`;
  assert.deepEqual(await readForm(t, controls), {
    given: "Kathy",
    family: "Nguyen",
    sex: "Female",
    birth_month: "March",
    birth_day: "11",
    birth_year: "1984",
    phone: ["6174023318", "6174027718"],
  });
});

test("a control that is added later joins the check", async (t) => {
  const desk = await openDesk(t, { controls: '<input name="first_name"><input name="last_name">' });
  await desk.waitForState("too_little");
  await desk.page.evaluate(() => {
    document.forms[0].prepend(Object.assign(document.createElement("input"), { name: "phone", value: "617-402-3318" }));
  });
  await desk.waitForState("matches");
  assert.match(await desk.getText(), /Cathy/);
});
