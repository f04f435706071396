import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, watch, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import Papa from "papaparse";
import { compare, dedupe } from "samepatient";
import { DIST, ROOT } from "./support/project.js";

const CLI = join(DIST, "cli.js");
const EXAMPLE_PATH = join(ROOT, "examples", "patients.csv");
const HOME = { dob: "2017-02-20", street: "418 Larkspur Ave", phone: "617-402-7718" };
const TWINS = ["Jayden", "Kayden"].map((given, index) => ({ id: `t${index}`, given, family: "Brooks", ...HOME }));

TWINS[0].ssn = "536-90-4821";

const toJsonLines = (records) => records.map((record) => JSON.stringify(record)).join("\n");
const parseRows = (text) => Papa.parse(text, { header: true, skipEmptyLines: true }).data;

/** A temporary working directory that holds `files`. */
function createWorkspace(t, files = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "samepatient-cli-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const runCli = (...args) => spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: "utf8" });
  return {
    cwd,
    runCli,
    runJson: (...args) => JSON.parse(runCli(...args, "--json").stdout),
    readFile: (name) => readFileSync(join(cwd, name), "utf8"),
  };
}

test("dedupe writes the API's result, in the format of each extension", (t) => {
  const { cwd, runJson, readFile } = createWorkspace(t);
  const expected = dedupe(parseRows(readFileSync(EXAMPLE_PATH, "utf8")));
  const outputs = ["--out", "out.csv", "--links", "links.jsonl", "--patients", "golden.json", "--save-model", "m.json"];
  const written = { records: "out.csv", links: "links.jsonl", patients: "golden.json", model: "m.json" };
  assert.deepEqual(runJson("dedupe", EXAMPLE_PATH, ...outputs), {
    ...expected.summary,
    output_column: "patient_id",
    written,
  });
  assert.deepEqual(parseRows(readFile("out.csv")), expected.records);
  assert.equal(readFile("links.jsonl").trim().split("\n").length, expected.links.length);
  assert.equal(JSON.parse(readFile("golden.json"))[0].first_name_from, "clinic:1");
  if (process.platform !== "win32") assert.equal(statSync(join(cwd, "out.csv")).mode & 0o777, 0o600);
  const rerun = runJson("dedupe", "out.csv", "--model", "m.json");
  assert.deepEqual([rerun.patients, rerun.output_column], [expected.summary.patients, "samepatient_id"]);
});

test("a review file masks identifiers, and its decisions bind the next run", (t) => {
  const { cwd, runCli, runJson, readFile } = createWorkspace(t, { "twins.jsonl": toJsonLines(TWINS) });
  assert.equal(runJson("dedupe", "twins.jsonl", "--review", "review.csv").patients, 2);
  assert.doesNotMatch(readFile("review.csv"), /536/);
  writeFileSync(join(cwd, "review.csv"), readFile("review.csv").replace("\n,", "\nsame,"));
  assert.equal(runJson("dedupe", "twins.jsonl", "--decisions", "review.csv").patients, 1);
  assert.equal(runCli("dedupe", "twins.jsonl", "--review", "review.csv").status, 2);
});

test("several files are sources, and the pipeline options and outputs apply", (t) => {
  const lab = "First,Surname,DOB,Tel,member\nJayden,Brooks,2017-02-20,6174027718,m1\nLee,Abara,2001-05-19,,m1\n";
  const { runCli, runJson, readFile } = createWorkspace(t, { "clinic.jsonl": toJsonLines(TWINS), "lab.csv": lab });
  const flags = ["out", "review", "patients", "pairs", "cluster-metrics", "sample"];
  const outputs = flags.flatMap((flag) => [`--${flag}`, `${flag}.csv`]);
  const result = runJson(
    "dedupe",
    "clinic.jsonl",
    "lab.csv",
    ...outputs,
    "--estimate-quality",
    "--thresholds",
    "0.9,0.2",
  );
  assert.deepEqual([result.patients, Object.keys(result.written).length], [3, flags.length]);
  assert.ok(result.quality_estimate.precision > 0);
  assert.deepEqual(
    parseRows(readFile("out.csv")).map(({ source }) => source),
    ["clinic", "clinic", "lab", "lab"],
  );
  assert.match(readFile("pairs.csv"), /^left,right,.*given_level.*left_source/);
  assert.match(readFile("review.csv"), /Jayden,Kayden|Kayden,Jayden/);

  assert.equal(
    runJson("dedupe", "lab.csv", "--must-link", "member", "--conflicts", "conflicts.csv", "--out", "first.csv")
      .patients,
    1,
  );
  assert.equal(parseRows(readFile("conflicts.csv")).length, 1);
  runCli("dedupe", "first.csv", "--previous-ids", "patient_id", "--id-changes", "changes.csv", "--out", "second.csv");
  assert.ok(parseRows(readFile("changes.csv")).some(({ change }) => change === "split"));
  assert.equal(readFile("second.csv").split("\n")[0], readFile("first.csv").split("\n")[0]);
});

test("link reads each file with its own options", (t) => {
  const lab = Buffer.from("PT1;PT2;dob;phone;note\nJayden;Brooks;20/02/2017;6174027718;=é\n", "latin1");
  const { runCli, readFile } = createWorkspace(t, { "clinic.jsonl": toJsonLines(TWINS), "lab.csv": lab });
  const right = ["--right-column", "given=PT1", "--right-column", "family=PT2", "--right-encoding", "cp1252"];
  const { stdout, stderr } = runCli(
    "link",
    "clinic.jsonl",
    "lab.csv",
    ...right,
    "--one-to-one",
    "--out",
    "links.csv",
    "--out-right",
    "ids.tsv",
  );
  assert.match(stdout, /Patients +2/, stderr);
  assert.deepEqual(
    parseRows(readFile("links.csv")).map(({ left, right }) => [left, right]),
    [["t0", "0"]],
  );
  assert.equal(parseRows(readFile("ids.tsv"))[0].note, "'=é");
});

test("compare takes one file, two files or JSON arguments", (t) => {
  const files = {
    "pair.csv": Papa.unparse(TWINS.map((twin) => ({ ...twin, ward: "B" }))),
    "a.json": JSON.stringify(TWINS[0], null, 2),
  };
  const { runCli, runJson } = createWorkspace(t, files);
  for (const inputs of [["pair.csv"], ["a.json", JSON.stringify(TWINS[1])]]) {
    assert.deepEqual(runJson("compare", ...inputs), { ...compare(...TWINS) });
  }
  assert.match(runCli("compare", "pair.csv").stdout, /twin[\s\S]*birth_date/);
});

test("each failure has its exit code, and quotes no patient's value", (t) => {
  const files = {
    "twins.jsonl": toJsonLines(TWINS),
    "bad.jsonl": '{"given": Jayden}',
    "colors.csv": "color,size\nred,2",
    "empty.csv": "",
  };
  const { cwd, runCli } = createWorkspace(t, files);
  for (const [status, kind, ...args] of [
    [2, "usage", "merge"],
    [2, "usage", "dedupe"],
    [2, "usage", "dedupe", "twins.jsonl", "--outt", "x.csv"],
    [2, "usage", "dedupe", "twins.jsonl", "--date-order", "ymd"],
    [2, "usage", "dedupe", "twins.jsonl", "--encoding", "klingon"],
    [2, "usage", "dedupe", "twins.jsonl", "--out", "./twins.jsonl"],
    [2, "usage", "dedupe", "twins.jsonl", "--out", "out.xlsx"],
    [3, "invalid_input", "dedupe", "bad.jsonl"],
    [3, "invalid_input", "dedupe", "empty.csv"],
    [3, "no_usable_columns", "dedupe", "colors.csv"],
    [3, "invalid_input", "compare", "twins.jsonl", "twins.jsonl"],
    [4, "io", "dedupe", "missing.csv"],
    [4, "io", "dedupe", "twins.jsonl", "--out", "missing/out.csv"],
  ]) {
    const result = runCli(...args, "--json");
    assert.deepEqual([result.status, JSON.parse(result.stdout).error.kind], [status, kind], args.join(" "));
    assert.match(result.stderr, /^samepatient: (?!.*Jayden)/);
  }
  assert.deepEqual(readdirSync(cwd).sort(), Object.keys(files).sort());
  assert.match(runCli("link", "--help").stdout, /--right-date-order mdy\|dmy/);
});

test("a signal during a write exits with 130 and leaves no file", { skip: process.platform === "win32" }, async (t) => {
  const rows = Array.from({ length: 20_000 }, (_, id) => ({ id, given: "Ingrid", note: "x".repeat(500) }));
  const { cwd } = createWorkspace(t, { "in.jsonl": toJsonLines(rows) });
  const child = spawn(process.execPath, [CLI, "dedupe", "in.jsonl", "--model", "default", "--out", "out.csv"], { cwd });
  const watcher = watch(cwd).once("change", () => child.kill("SIGTERM"));
  const [exitCode] = await once(child, "exit");
  watcher.close();
  assert.deepEqual([exitCode, readdirSync(cwd)], [130, ["in.jsonl"]]);
});
