// The cases that the Rust and Python suites run too.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as api from "samepatient";
import { launchBrowser, openPage, startServer } from "./support/browser.js";
import { runCase } from "./support/fixtures.js";
import { ROOT } from "./support/project.js";

const FIXTURE_DIRECTORY = join(ROOT, "fixtures");
const files = readdirSync(FIXTURE_DIRECTORY).filter((name) => name.endsWith(".json"));
const readCases = (file) => JSON.parse(readFileSync(join(FIXTURE_DIRECTORY, file), "utf8"));

/** Whether `actual` has everything that `expected` lists. */
function containsExpected(actual, expected, tolerance) {
  if (expected === null) return actual === null || actual === undefined;
  if (typeof expected === "number") return typeof actual === "number" && Math.abs(actual - expected) <= tolerance;
  if (typeof expected !== "object") return actual === expected;
  if (expected.one_of) return expected.one_of.some((choice) => containsExpected(actual, choice, tolerance));
  if (typeof actual !== "object" || actual === null) return false;
  if (Array.isArray(expected) && actual.length !== expected.length) return false;
  return Object.entries(expected).every(([key, value]) => containsExpected(actual[key], value, tolerance));
}

function assertResult(answer, { name, operation, output, error, error_field, tolerance = 1e-9 }) {
  const message = `${name}: ${JSON.stringify(answer)}`;
  assert.equal(answer.error, error, message);
  if (error_field) assert.equal(answer.error_field, error_field, message);
  if (error) return;
  if (operation === "normalize") assert.deepEqual(answer.output, output, message);
  else assert.ok(containsExpected(answer.output, output, tolerance), message);
}

for (const file of files) {
  test(`Node: ${file}`, () => {
    for (const fixture of readCases(file)) assertResult(runCase(api, fixture), fixture);
  });
}

test("Chromium gives every answer that Node gives, to the bit", async (t) => {
  const [browser, site] = await Promise.all([
    launchBrowser(),
    startServer(ROOT, { routes: { "/index.html": "<!doctype html>" } }),
  ]);
  const page = await openPage(t, browser, site.url);
  t.after(() => browser.close().then(site.close));
  const cases = files.flatMap(readCases);
  assert.ok(cases.length > 0);
  const answers = await page.evaluate(async (json) => {
    const api = await import("/bindings-wasm/dist/index.js");
    const { runCase } = await import("/bindings-wasm/tests/support/fixtures.js");
    await api.init();
    return JSON.stringify(JSON.parse(json).map((fixture) => runCase(api, fixture)));
  }, JSON.stringify(cases));
  JSON.parse(answers).forEach((answer, index) => {
    assertResult(answer, cases[index]);
    assert.equal(JSON.stringify(answer), JSON.stringify(runCase(api, cases[index])), cases[index].name);
  });
});
