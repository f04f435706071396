import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { init, SamePatientError } from "samepatient";

test("import and require share one engine", async () => {
  await init();
  assert.equal(createRequire(import.meta.url)("samepatient").SamePatientError, SamePatientError);
});
