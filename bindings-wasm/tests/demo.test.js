import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { after, before, test } from "node:test";
import Papa from "papaparse";
import { Roster } from "samepatient";
import { build } from "vite";
import { assertAccessible, launchBrowser, openPage, startServer } from "./support/browser.js";
import { CATHY } from "./support/desk.js";
import { DIST, ROOT } from "./support/project.js";

const policy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:";
const outDir = mkdtempSync(join(tmpdir(), "samepatient-demo-"));
let browser;
let site;
before(async () => {
  await build({ root: join(ROOT, "js-demo"), logLevel: "error", build: { outDir } });
  [browser, site] = await Promise.all([launchBrowser(), startServer(outDir, { policy })]);
});
after(async () => {
  await browser.close();
  site.close();
  rmSync(outDir, { recursive: true });
});

const getFirstMatch = (page) => page.locator("samepatient-check .match").first();

async function runScenario(page, scenario, name) {
  await page.getByRole("button", { name: scenario, exact: true }).click();
  await getFirstMatch(page).getByText(name).waitFor();
  return getFirstMatch(page).innerText();
}

async function openFile(page, text) {
  await page
    .locator("#file-input")
    .setInputFiles({ name: "mine.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
  return waitForFileStatus(page);
}

function waitForFileStatus(page) {
  return page
    .locator("#file-status")
    .getByText(/rows are|was not/)
    .innerText();
}

test("each scenario shows its patient, and relatives are marked", async (t) => {
  const page = await openPage(t, browser, site.url);
  assert.match(await runScenario(page, "Typo", "Cathy Nguyen"), /the same person/);
  assert.match(await runScenario(page, "Nickname", "Margaret Okafor"), /the same person/);
  assert.match(await runScenario(page, "Married and moved", "Elena Vasquez"), /different last name/);
  assert.match(await runScenario(page, "Jr and Sr", "Walter Pruitt Sr"), /different person/);
  assert.match(await runScenario(page, "Twins", "Jayden Brooks"), /different person[\s\S]*twin/);
  assert.match(await page.locator("#score").innerText(), /Birth date[\s\S]*Total/);
  await assertAccessible(page);
  assert.deepEqual(page.errors, []);
});

test("a narrow, dark screen has no overflow and no accessibility violation", async (t) => {
  const page = await openPage(t, browser, site.url, { viewport: { width: 340, height: 700 }, colorScheme: "dark" });
  await runScenario(page, "Twins", "Jayden Brooks");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
  await assertAccessible(page);
});

async function fillForm(page, values) {
  for (const [name, value] of Object.entries(values)) await page.locator(`#registration [name=${name}]`).fill(value);
}

const NEW_PATIENT = { first_name: "Ottoline", last_name: "Vandersloot", dob: "08/27/1939" };
const waitForSource = (page, pattern) => page.locator("#source-note").getByText(pattern).waitFor();

test("on a phone the warning is above the Register button", async (t) => {
  const page = await openPage(t, browser, site.url, { viewport: { width: 375, height: 667 } });
  await runScenario(page, "Twins", "Jayden Brooks");
  const [warning, button] = await Promise.all(
    [getFirstMatch(page), page.locator("#register")].map((it) => it.boundingBox()),
  );
  assert.ok(warning.y + warning.height < button.y);
});

test("Enter, a double click and invalid values register nobody, and a warning needs confirmation", async (t) => {
  const page = await openPage(t, browser, site.url);
  for (const [values, message] of [
    [{ ...NEW_PATIENT, first_name: "  " }, "Enter a first name"],
    [{ ...NEW_PATIENT, dob: "13/45/1990" }, "Enter a real birth date"],
    [{ ...NEW_PATIENT, last_name: "" }, "Enter a last name"],
    [{ ...NEW_PATIENT, dob: "01/02/2095" }, "Enter a real birth date"],
  ]) {
    await fillForm(page, values);
    await page.locator("#register").click();
    await page.getByText(message).waitFor();
  }
  await fillForm(page, NEW_PATIENT);
  await page.keyboard.press("Enter");
  await page.getByText("No similar patient found").waitFor();
  assert.doesNotMatch(await page.locator("#source-note").innerText(), /registered/);
  await page.locator("#register").dblclick();
  await waitForSource(page, /and 1 registered here/);

  await fillForm(page, NEW_PATIENT);
  await getFirstMatch(page).getByText("Ottoline Vandersloot").waitFor();
  await page.locator("#register").dblclick({ delay: 100 });
  await page.getByRole("button", { name: "Register anyway" }).waitFor();
  assert.match(await page.locator("#source-note").innerText(), /and 1 registered here/);
  await page.getByRole("button", { name: "Register anyway" }).click();
  await waitForSource(page, /and 2 registered here/);
});

test("the sample file is deduplicated and can be used as the roster", async (t) => {
  const page = await openPage(t, browser, `${site.url}/#file`);
  await page.getByRole("button", { name: "Use the sample file" }).click();
  await page.locator("#links summary").first().click();
  await assertAccessible(page);
  await page.getByRole("button", { name: "Use at the desk" }).click();
  await page.getByText("records from patients.csv").waitFor();
  assert.deepEqual(page.errors, []);
});

test("a file as people save it is read, and its download runs no formula", async (t) => {
  const page = await openPage(t, browser, `${site.url}/#file`);
  const lines = [
    "\ufeffPatient list, March",
    "",
    "First Name;Surname;DOB;Phone;Zip;Note;patient_id",
    'José;Null;1975-03-19;617-402-7718;02143;"=1+1";a',
    ";;;;;;",
    "Jose;NULL;03/19/1975;(617) 402 7718;02143;<b>;b",
    "Ingrid;Tran;1990-07-21;;;;c",
  ];
  assert.equal(await openFile(page, lines.join("\r\n")), "mine.csv: 3 rows are 2 patients.");
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#download").click()]);
  const rows = Papa.parse(readFileSync(await download.path(), "utf8"), { header: true, skipEmptyLines: true }).data;
  assert.deepEqual(
    [rows[0]["First Name"], rows[0].Zip, rows[0].Note, rows[0].patient_id],
    ["José", "02143", "'=1+1", "a"],
  );
  assert.deepEqual(
    rows.map((row) => row.new_patient_id === rows[0].new_patient_id),
    [true, true, false],
  );
});

test("the file page counts the patients that the command counts", async (t) => {
  const page = await openPage(t, browser, `${site.url}/#file`);
  const extractPath = join(ROOT, "examples", "extract.csv");
  const { rows, patients } = JSON.parse(
    execFileSync(process.execPath, [join(DIST, "cli.js"), "dedupe", extractPath, "--json"]),
  );
  assert.equal(rows, 1000);
  assert.equal(await openFile(page, readFileSync(extractPath)), `mine.csv: 1,000 rows are ${patients} patients.`);
  for (const text of [
    "given, family, dob\nIngrid, Tran, 1990-07-21\nLee, Abara, 2001-05-19",
    "given,family,dob\r\nIngrid,Tran,1990-07-21\nLee,Abara,2001-05-19\r\n",
    "Patient,,Birth\ngiven,family,dob\nIngrid,Tran,1990-07-21\n-----,-----,-----\ngiven,family,dob\nLee,Abara,2001-05-19\nTotal,2,",
  ]) {
    assert.equal(await openFile(page, text), "mine.csv: 2 rows are 2 patients.");
  }
});

test("a refused file hides the previous result, and the page's own controls fix it", async (t) => {
  const page = await openPage(t, browser, `${site.url}/#file`);
  const selectOption = async (label, value) => {
    await page.getByRole("combobox", { name: label }).selectOption(value);
    return waitForFileStatus(page);
  };
  await openFile(page, "given,family\nIngrid,Tran");
  assert.ok(await page.locator("#download").isVisible());
  assert.match(await openFile(page, Buffer.from("given,family\nJosé,Tran", "latin1")), /not UTF-8 .*“Encoding” below/);
  assert.ok(!(await page.locator("#download").isVisible()));
  assert.match(await selectOption("Encoding", "windows-1252"), /1 rows are 1 patients/);

  assert.match(await openFile(page, "given,family,surname\nIngrid,Tran,Abara"), /Which column.* “Columns” below\.$/);
  assert.match(await selectOption(/^surname/, ""), /1 rows are 1 patients/);

  const rows = "Ingrid,Tran,1990-07-21,617-402-7718\n".repeat(2);
  assert.match(await openFile(page, `Q1,Q2,Q3,Q4\n${rows}`), /was not.*“Columns” below/);
  for (const [index, field] of ["given", "family", "birth_date"].entries()) await selectOption(`Q${index + 1}`, field);
  assert.match(await selectOption("Q4", "phone"), /2 rows are 1 patients/);
  assert.equal(await page.getByRole("combobox", { name: "Q3" }).inputValue(), "birth_date");
  await assertAccessible(page);
});

test("switching sources keeps registered patients, and the header names the source in use", async (t) => {
  let requestCount = 0;
  site.routes["/lookup"] = async (request, response) => {
    if (request.headers.authorization !== "Bearer right") return response.writeHead(401).end();
    requestCount++;
    response.end(JSON.stringify(new Roster([{ ...CATHY, given: "Katherine" }]).check(await json(request))));
  };
  const page = await openPage(t, browser, site.url);
  const connect = async (key) => {
    await page.getByLabel("Key", { exact: true }).fill(key);
    await page.getByRole("button", { name: "Use this server" }).click();
  };
  await fillForm(page, NEW_PATIENT);
  await page.locator("#register").click();
  await waitForSource(page, /made-up records and 1 registered here/);

  await runScenario(page, "Typo", "Cathy Nguyen");
  await page.getByText("Check against a server").click();
  await page.getByLabel("Server address").fill(site.url);
  await connect("wrong");
  await page.getByText(/Not connected.*401/).waitFor();
  await waitForSource(page, /made-up records/);
  await connect("right");
  await getFirstMatch(page).getByText("Katherine Nguyen").waitFor();
  await waitForSource(page, site.url);
  await assertAccessible(page);
  await page.getByRole("button", { name: "Use the roster in this page" }).click();
  await fillForm(page, NEW_PATIENT);
  await getFirstMatch(page).getByText("Ottoline Vandersloot").waitFor();

  await page.getByLabel("Server address").fill(site.url);
  await connect("right");
  await page.getByText("No similar patient found").waitFor();
  await page.getByRole("link", { name: "Deduplicate a file" }).click();
  await openFile(page, "given,family,dob\nIngrid,Tran,1990-07-21");
  const countBeforeSwitch = requestCount;
  await page.getByRole("button", { name: "Use at the desk" }).click();
  await waitForSource(page, /1 records from mine.csv and 1 registered here/);
  await getFirstMatch(page).getByText("Ottoline Vandersloot").waitFor();
  assert.equal(requestCount, countBeforeSwitch);
});
