// Times the npm package's batch features and registry in Node and Chromium, and weighs its downloads. Prints JSON lines.
//
//   npm run build && node bench/js_batch.js HOUSEHOLDS.csv MESSAGES.hl7 [--in node|chromium]
//
// The files come from make_households.py and make_messages.py.
// The native figure to set beside `dedupe` is that of the same file with RAYON_NUM_THREADS=1.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { DIST } from "../bindings-wasm/tests/support/project.js";
import { HOST_OPTION, readCsv, runInHosts } from "./js/hosts.js";

const DOWNLOADS = {
  element: ["element.js", "worker.js", "element.wasm"],
  "whole API": ["index.js", "samepatient.wasm"],
};

/** @type {(householdsPath: string, messagesPath: string) => import("./js/batch.js").Data} */
function readData(householdsPath, messagesPath) {
  const rows = readCsv(householdsPath);
  return {
    records: rows.map(({ person, household, name_group, ...record }) => record),
    people: rows.map(({ person }) => person),
    messages: readFileSync(messagesPath, "utf8"),
  };
}

const { values: flags, positionals } = parseArgs({ allowPositionals: true, options: { in: HOST_OPTION } });
await runInHosts(flags.in, "batch.js", readData(...positionals));
for (const [download, files] of flags.in.includes("chromium") ? Object.entries(DOWNLOADS) : []) {
  const sizes = files.map((name) => gzipSync(readFileSync(join(DIST, name)), { level: 9 }).length);
  console.log(JSON.stringify({ download, gzipped_bytes: sizes.reduce((sum, size) => sum + size) }));
}
