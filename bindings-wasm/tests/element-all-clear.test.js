// `none` must mean that the patient would have been found, and a listed chart must be the current query's.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible } from "./support/browser.js";
import { CATHY, JAYDEN, KATHY, KAYDEN, PATIENTS, STRANGER, setUpDeskTests } from "./support/desk.js";
import { createServerRoutes, SOURCES, selectSource } from "./support/server.js";

const openDesk = setUpDeskTests();
const HOUSEHOLD = { phone: KAYDEN.phone, street: KAYDEN.street, zip: KAYDEN.zip };
const getMatches = (desk) => desk.element.evaluate(async (it) => (await it.check()).matches);

test("unread name controls fail the check and are named, though the phone is read", async (t) => {
  for (const names of [
    '<input name="reg_first_name"><input name="reg_last_name">',
    '<fieldset><legend>Name as on insurance card</legend><input name="reg_first_name" autocomplete="given-name"><input name="reg_last_name" autocomplete="family-name"></fieldset>',
  ]) {
    const desk = await openDesk(t, { controls: `${names}<input name="dob"><input name="phone">` });
    await desk.fill({ reg_first_name: "Cathy", reg_last_name: "Nguyen", phone: "978-264-7153" }, "failed");
    assert.match((await desk.getLastError()).message, /`given` or `family`.*`reg_first_name`, `reg_last_name`/);
    await desk.element.evaluate((it) => {
      it.fields = { given: "reg_first_name", family: "reg_last_name" };
    });
    await desk.waitForState("matches");
  }
});

test("a control with an unknown name is read by its label", async (t) => {
  const controls =
    '<label>First name <input name="f1"></label><label>Last name * <input name="f2"></label><label>Date of birth <input name="f3"></label>';
  const desk = await openDesk(t, { controls });
  await desk.fill({ f1: "Kathy", f2: "Nguyen", f3: "1984-03-11" }, "matches");
  assert.match(await desk.getText(), /Cathy/);
});

test("unread keys of a roster or a look-up fail the check and are named", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.fill(STRANGER);
  const { id, mrn, phone } = CATHY;
  for (const property of ["roster", "lookup"]) {
    for (const [keys, expected] of [
      [{ displayName: "Ottoline Vandersloot", bornOn: STRANGER.dob }, /`displayName`, `bornOn`/],
      [{ name: "Lee Abara", bornOn: STRANGER.dob }, /`birth_date`.*`bornOn`/],
      [{ demographics: { given: "Ottoline" } }, /`demographics`/],
    ]) {
      const checkWith = async (it, [name, records]) => {
        it[name] = name === "roster" ? records : () => records;
        await it.check();
        return it.state;
      };
      assert.equal(await desk.element.evaluate(checkWith, [property, [{ id, mrn, phone, ...keys }]]), "failed");
      assert.match((await desk.getLastError()).message, expected);
    }
  }
});

test("a control left at its default is not read, unless the clerk enters that value", async (t) => {
  const controls =
    '<input name="first_name"><input name="last_name"><input name="dob" type="date" value="2000-06-15"><select name="sex"><option>M<option>F</select>';
  const desk = await openDesk(t, { controls });
  await desk.fill({ first_name: "Cathy", last_name: "Nguyen" }, "matches");
  assert.doesNotMatch((await getMatches(desk))[0].reason, /different/);
  await desk.fill({ first_name: "Ottoline", last_name: "Vandersloot" }, "too_little");
  await desk.fill({ dob: "2000-06-16" });
  await desk.fill({ dob: "2000-06-15" }, "none");
});

for (const source of SOURCES) {
  test(`${source}: relatives are listed with a caution`, async (t) => {
    const father = { ...JAYDEN, id: "3", given: "Walter", suffix: "Sr", birth_date: "1958-11-30" };
    const routes = { ...createServerRoutes([JAYDEN, father]), "/patients.json": JSON.stringify([JAYDEN, father]) };
    const desk = await openDesk(t, { routes });
    await selectSource(desk, source);
    for (const [first_name, dob, name, rival] of [
      ["Kayden", "2017-02-20", "Jayden Brooks", "twin"],
      ["Kayden", "", "Jayden Brooks", "twin"],
      ["Walter", "1986-04-14", "Walter Brooks Sr", "namesake"],
      ["Marcus", "2007-02-20", "Jayden Brooks", "housemate"],
      ["Baby Girl", "2026-12-30", "Jayden Brooks", "housemate"],
    ]) {
      await desk.fill({ first_name, last_name: "Brooks", dob, ...HOUSEHOLD });
      const match = (await getMatches(desk)).find(({ shown }) => shown.name === name);
      assert.deepEqual([match?.caution, match?.rival], [true, rival], `${first_name} ${dob}`);
    }
    assert.match(await desk.getText(), /perhaps a relative/);
    assert.doesNotMatch(await desk.getText(), /twin/);
  });
}

for (const source of ["lookup", "fhir"]) {
  test(`${source}: a former name and address find the patient`, async (t) => {
    const elena = { given: "Elena", birth_date: "1991-06-17", ssn: "536-90-4821", phone: "978-264-7153" };
    const records = [
      { ...elena, id: "1", family: "Vasquez", street: "64 Foundry Street", updated_at: "2020-01-05" },
      { ...elena, id: "2", family: "Lindqvist", street: "12 Orchard Lane", updated_at: "2026-01-05" },
    ];
    const desk = await openDesk(t, { routes: createServerRoutes(records) });
    await selectSource(desk, source);
    await desk.fill({ first_name: "Elena", last_name: "Vasquez", street: "64 Foundry St" });
    assert.deepEqual(
      (await getMatches(desk)).map(({ grade }) => grade !== "certainly-not"),
      [true],
    );
  });
}

test("a similar name that may be a twin's takes a second press", async (t) => {
  const routes = { "/patients.json": JSON.stringify([{ ...JAYDEN, given: "Aayush" }]) };
  const desk = await openDesk(t, { routes });
  await desk.fill({ ...KAYDEN, first_name: "Aarush" }, "matches");
  await desk.getButton("Use this patient").click();
  assert.match(await desk.getText(), /different person[\s\S]*Yes, I checked/);
  assert.deepEqual(await desk.getEvents(), []);
});

test("during a slow look-up the previous patient cannot be chosen, and is then removed", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.element.evaluate((it, patients) => {
    it.lookup = (record) => (record.given === "Kathy" && !record.phone ? patients : new Promise(() => {}));
  }, PATIENTS);
  const editAndPress = (it, [name, value]) => {
    document.forms[0].elements[name].value = value;
    const button = it.shadowRoot.querySelector(".use");
    button.click();
    button.click();
  };
  await desk.fill(KATHY, "matches");
  await desk.element.evaluate(editAndPress, ["phone", "978-264-7153"]);
  assert.equal(await desk.element.locator(".use").getAttribute("aria-disabled"), "true");
  await desk.element.evaluate(editAndPress, ["first_name", "Ottoline"]);
  await desk.element.locator(".match").waitFor({ state: "detached" });
  assert.deepEqual(await desk.getEvents(), []);
});

test("a roster that loads late does not replace the one that was set after it", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.fill(KATHY, "failed");
  const status = await desk.element.evaluate(async (it, patients) => {
    const { promise, resolve } = Promise.withResolvers();
    it.roster = promise;
    await new Promise((resume) => setTimeout(resume, 50));
    it.roster = patients;
    await it.check();
    resolve([]);
    return (await it.check()).status;
  }, PATIENTS);
  assert.equal(status, "matches");
});

test("on a phone, a notice leads to matches that are out of view", async (t) => {
  const desk = await openDesk(t, { viewport: { width: 375, height: 600 } });
  await desk.element.evaluate((it) => {
    it.style.marginTop = "1500px";
  });
  await desk.fill(KATHY, "matches");
  const notice = desk.getButton("1 similar patient is on file. Show");
  await notice.waitFor();
  assert.ok((await notice.boundingBox()).y < 100);
  await assertAccessible(desk.page);
  await notice.click();
  await notice.waitFor({ state: "hidden" });
  assert.ok((await desk.getButton("Use this patient").boundingBox()).y < 600);
});
