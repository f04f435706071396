import assert from "node:assert/strict";
import { test } from "node:test";
import { Roster } from "samepatient";
import { assertAccessible } from "./support/browser.js";
import { CATHY, KATHY, KAYDEN, PATIENTS, STRANGER, setUpDeskTests } from "./support/desk.js";

const openDesk = setUpDeskTests();

test("shows nothing, then warns before the form is finished, under a strict policy", async (t) => {
  const desk = await openDesk(t);
  await desk.fill({ first_name: "K" }, "too_little");
  assert.equal(await desk.getText(), "");
  await desk.fill(KATHY, "matches");
  assert.match(await desk.getText(), /Cathy Nguyen[\s\S]*11 Mar 1984/);
  await assertAccessible(desk.page);
  await desk.getButton("Use this patient").click();
  assert.deepEqual(await desk.getEvents(), [["use", "1"]]);
  await desk.fill(STRANGER, "none");
  assert.equal(await desk.getText(), "No similar patient found.");
  assert.deepEqual(desk.page.errors, []);
});

test("no identifier, phone or email is in the page or its events", async (t) => {
  const desk = await openDesk(t);
  await desk.fill(KATHY, "matches");
  const held = await desk.element.evaluate((it) => it.shadowRoot.innerHTML + JSON.stringify(it.result));
  assert.doesNotMatch(held, /4471902|536-?90|402-?3318|cnguyen/i);
});

test("nothing is stored, and nothing is sent once the page has loaded", async (t) => {
  const desk = await openDesk(t);
  await desk.waitForState("too_little");
  const requests = [];
  desk.page.context().on("request", (request) => requests.push(request.url()));
  await desk.fill(KATHY, "matches");
  await desk.getButton("Not the same").click();
  const stored = await desk.page.evaluate(async () => [
    ...Object.keys(localStorage),
    ...Object.keys(sessionStorage),
    ...(await indexedDB.databases()),
    ...(await caches.keys()),
    ...document.cookie,
  ]);
  assert.deepEqual({ stored, requests }, { stored: [], requests: [] });
});

test("a twin is called one, and a double click cannot pick the chart", async (t) => {
  const desk = await openDesk(t);
  await desk.fill(KAYDEN, "matches");
  assert.match(await desk.getText(), /different person[\s\S]*twin/);
  await desk.getButton("Use this patient").dblclick();
  assert.deepEqual(await desk.getEvents(), []);
  await assertAccessible(desk.page);
  await desk.getButton("Yes, I checked").click();
  assert.deepEqual(await desk.getEvents(), [["use", "2"]]);
});

test("it is operable by keyboard alone, and focus is never lost", async (t) => {
  const desk = await openDesk(t);
  const focused = () => desk.element.evaluate((it) => it.shadowRoot.activeElement?.textContent);
  await desk.fill({ ...KATHY, zip: "" }, "matches");
  assert.equal(await focused(), undefined);
  for (const expected of ["Why", "Use this patient", "Not the same"]) {
    await desk.page.keyboard.press("Tab");
    assert.equal(await focused(), expected);
  }
  await desk.element.evaluate((it) => {
    document.querySelector("[name=phone]").value = "617-402-3318";
    return it.check();
  });
  assert.equal(await focused(), "Not the same");
  await desk.page.keyboard.press("Enter");
  assert.equal(await focused(), "1 marked as not the same.");
  assert.deepEqual(await desk.getEvents(), [["dismiss", "1"]]);
  await desk.page.keyboard.press("Tab");
  await desk.page.keyboard.press("Space");
  assert.equal(await desk.element.getByRole("status").innerText(), "1 similar patient is on file.");
});

test('"not the same" lasts while typing goes on, and not into the next entry', async (t) => {
  const desk = await openDesk(t);
  await desk.fill(KATHY, "matches");
  await desk.getButton("Not the same").click();
  await desk.fill({ phone: "617" }, "matches");
  assert.doesNotMatch(await desk.getText(), /Cathy/);
  await desk.page.evaluate(() => document.forms[0].reset());
  await desk.waitForState("too_little");
  await desk.fill(KATHY, "matches");
  assert.match(await desk.getText(), /Cathy/);
});

test("values that a script fills in are checked too", async (t) => {
  const desk = await openDesk(t);
  await desk.fill(STRANGER, "none");
  await desk.page.evaluate((values) => {
    for (const [name, value] of Object.entries(values)) document.forms[0].elements[name].value = value;
  }, KATHY);
  await desk.waitForState("matches");
  assert.match(await desk.getText(), /Cathy/);
});

test("an edit form leaves out its own record", async (t) => {
  const desk = await openDesk(t, { attributes: 'roster="/patients.json" exclude="1"' });
  await desk.fill(KATHY, "none");
  assert.equal(
    await desk.element.evaluate(async (it) => {
      it.removeAttribute("exclude");
      return (await it.check()).matches[0].id;
    }),
    "1",
  );
});

test("a snapshot loads from its address, and edits outlive a move of the element", async (t) => {
  const routes = { "/roster.bin": new Roster(PATIENTS).save() };
  const desk = await openDesk(t, { attributes: 'roster="/roster.bin"', routes });
  await desk.fill(STRANGER, "none");
  await desk.element.evaluate(async (it, record) => {
    await it.addRecord({ ...record, id: "3" });
    it.remove();
    await new Promise((resolve) => setTimeout(resolve));
    document.forms[0].append(it);
  }, STRANGER);
  await desk.waitForState("matches");
  await desk.element.evaluate((it) => it.removeRecord("3"));
  await desk.waitForState("none");
  await desk.fill(KATHY, "matches");
  await desk.element.evaluate((it) => it.updateRecord({ id: "1", given: "Lee", family: "Abara", dob: "2001-05-19" }));
  await desk.waitForState("none");
  assert.deepEqual(desk.page.errors, []);
});

test("a name made of HTML is shown as text", async (t) => {
  const routes = { "/patients.json": JSON.stringify([{ ...CATHY, middle: "<img src=x>" }]) };
  const desk = await openDesk(t, { routes });
  await desk.fill(KATHY, "matches");
  assert.match(await desk.getText(), /Cathy <img src=x> Nguyen/);
  assert.equal(await desk.element.locator("img").count(), 0);
});

test("wording and colours can be replaced, and a dark page is readable", async (t) => {
  const desk = await openDesk(t, { colorScheme: "dark" });
  await desk.fill(KATHY, "matches");
  await desk.page.evaluate(() => {
    document.documentElement.style.colorScheme = "dark";
    document.body.style.background = "#111";
  });
  await assertAccessible(desk.page);
  await desk.element.evaluate((it) => {
    it.wording = { use: "Usar este paciente", found: (count) => `${count} parecido` };
    document.body.style.setProperty("--accent", "rgb(1, 2, 3)");
    it.style.setProperty("--samepatient-accent", "var(--accent)");
  });
  assert.match(await desk.getText(), /^1 parecido/);
  assert.equal(await desk.getButton("Usar").evaluate((it) => getComputedStyle(it).backgroundColor), "rgb(1, 2, 3)");
});

test("properties that were set before the element was defined count", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.fill(KATHY, "failed");
  const found = await desk.page.evaluate(async (roster) => {
    const early = document.implementation.createHTMLDocument().createElement("samepatient-check");
    early.roster = Promise.resolve(roster);
    document.querySelector("samepatient-check").replaceWith(early);
    return (await early.check()).matches[0].id;
  }, PATIENTS);
  assert.equal(found, "1");
});
