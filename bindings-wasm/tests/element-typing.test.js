// Types the example file's patients into the element one character at a time.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { lookUp, parseCsv, Registry, Roster } from "samepatient";
import { setUpDeskTests } from "./support/desk.js";
import { ROOT } from "./support/project.js";
import { createServerRoutes, SOURCES, selectSource } from "./support/server.js";

const openDesk = setUpDeskTests();
const { records } = parseCsv(readFileSync(join(ROOT, "examples", "patients.csv"), "utf8"));
const RECORDS = records.map(({ last_visit, true_person, ...record }) => record);
/** The browser types every nth patient. TYPING_STRIDE=1 types them all, which takes many minutes. */
const STRIDE = Number(process.env.TYPING_STRIDE ?? 50);
const FORMS = RECORDS.map(({ first_name, last_name, dob, phone }) => ({
  first_name,
  last_name,
  dob: dob.replace(/^(\d{4})-(\d\d)-(\d\d)$/, "$2/$3/$1"),
  phone,
}));

/** Runs in the page. Returns the count of each state, and the form's values at each `none` or `failed`. */
async function typeForms(element, forms) {
  const [stateCounts, failures] = [{}, []];
  for (const form of forms) {
    document.forms[0].reset();
    for (const [name, text] of Object.entries(form)) {
      const control = document.forms[0].elements[name];
      for (const character of text) {
        control.value += character;
        control.dispatchEvent(new InputEvent("input", { bubbles: true }));
        await element.check();
        stateCounts[element.state] = (stateCounts[element.state] ?? 0) + 1;
        if (["none", "failed"].includes(element.state)) failures.push([element.state, form, name, control.value]);
      }
    }
  }
  return { stateCounts, failures };
}

for (const source of SOURCES) {
  test(`${source}: no patient on file gets the all-clear at any keystroke`, async (t) => {
    const routes = source === "roster" ? { "/patients.json": JSON.stringify(RECORDS) } : createServerRoutes(RECORDS);
    const desk = await openDesk(t, { routes, attributes: 'roster="/patients.json" date-order="mdy" timeout="60000"' });
    await selectSource(desk, source);
    // `$match` is the slowest source, and `lookup` already checks the same registry.
    const forms = FORMS.filter((_, row) => row % (source === "fhir" ? 10 * STRIDE : STRIDE) === 0);
    const { stateCounts, failures } = await desk.element.evaluate(typeForms, forms);
    t.diagnostic(JSON.stringify(stateCounts));
    assert.deepEqual(failures, []);
    assert.ok(stateCounts.matches > 5 * forms.length);
  });
}

test("without a browser, every patient is typed and none gets the all-clear", () => {
  const [roster, registry] = [new Roster(RECORDS), new Registry({ actor: "test" })];
  for (const record of RECORDS) registry.feed({ source: "clinic", ...record });
  registry.acceptCertain();
  for (const form of FORMS) {
    const query = {};
    for (const [name, text] of Object.entries(form)) {
      for (const character of text) {
        query[name] = (query[name] ?? "") + character;
        const rosterStatus = roster.check(query, { date_order: "mdy" }).status;
        const serverStatus = lookUp(registry, query, { date_order: "mdy", restricted: true }).status;
        assert.ok(rosterStatus !== "none" && serverStatus !== "none", JSON.stringify(query));
      }
    }
  }
});
