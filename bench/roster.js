// Speed, accuracy and memory of the roster, with MiniSearch beside it. Prints JSON lines. Run `npm run build` first.
//
//   node bench/roster.js HOUSEHOLDS.csv [--records 70000] [--queries 10000] [--in node|chromium] [--no-minisearch]
//                        [--cdc DIRECTORY]
//
// HOUSEHOLDS.csv comes from make_households.py, and needs 1.6 rows for each record on the roster.
// DIRECTORY holds cdc_roster.csv and cdc_queries.csv. Set CHROMIUM when the browser is not `chromium` on the PATH.

import { join } from "node:path";
import { parseArgs } from "node:util";
import { HOST_OPTION, readCsv, runInHosts } from "./js/hosts.js";
import { splitFile } from "./js/roster.js";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    records: { type: "string", default: "70000" },
    queries: { type: "string", default: "10000" },
    in: HOST_OPTION,
    "no-minisearch": { type: "boolean", default: false },
    cdc: { type: "string" },
  },
});

const data = {
  ...splitFile(readCsv(positionals[0]), Number(flags.records), Number(flags.queries)),
  withMiniSearch: !flags["no-minisearch"],
  cdc: flags.cdc && ["cdc_roster.csv", "cdc_queries.csv"].map((name) => readCsv(join(flags.cdc, name))),
};
await runInHosts(flags.in, "roster.js", data);
