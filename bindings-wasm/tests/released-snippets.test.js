// The snippets of release 0.1.0's docs, which must keep running. Do not edit them.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { ROOT } from "./support/project.js";

const SNIPPET_DIRECTORY = new URL("released_snippets/", import.meta.url);

for (const name of readdirSync(SNIPPET_DIRECTORY)) {
  test(`the released snippets in ${name} run`, () => {
    const input = readFileSync(new URL(name, SNIPPET_DIRECTORY));
    const child = spawnSync(process.execPath, ["--input-type=module"], { cwd: ROOT, input, encoding: "utf8" });
    assert.equal(child.status, 0, child.stderr);
    assert.doesNotMatch(child.stdout, /undefined|NaN/);
  });
}
