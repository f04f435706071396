// Runs a module of measurements in Node or in Chromium, and prints its figures as JSON lines.

import { readFileSync } from "node:fs";
import Papa from "papaparse";
import { launchBrowser, startServer } from "../../bindings-wasm/tests/support/browser.js";
import { ROOT } from "../../bindings-wasm/tests/support/project.js";

/** @import { Report } from "./timing.js" */

/** @type {(path: string) => Record<string, string>[]} */
export const readCsv = (path) => Papa.parse(readFileSync(path, "utf8"), { header: true, skipEmptyLines: true }).data;

/** @type {(name: string, data: object, report: Report) => Promise<void>} */
async function runInNode(name, data, report) {
  const { measureAll } = await import(`./${name}`);
  const dist = new URL("../../bindings-wasm/dist/", import.meta.url);
  const readWasm = async () => readFileSync(new URL("samepatient.wasm", dist));
  await measureAll({ dist, readWasm, entry: "samepatient", miniSearch: "minisearch" }, data, report);
}

/** @type {typeof runInNode} */
async function runInChromium(name, data, report) {
  // An isolated page gets a timer fine enough for a tenth of a millisecond.
  const isolation = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };
  const routes = {
    "/index.html": (_, response) => response.writeHead(200, { ...isolation, "Content-Type": "text/html" }).end(),
    "/data.json": JSON.stringify(data),
  };
  await using cleanup = new AsyncDisposableStack();
  const site = cleanup.adopt(await startServer(ROOT, { routes, policy: null }), (server) => server.close());
  const browser = cleanup.adopt(await launchBrowser(), (launched) => launched.close());
  const page = await browser.newPage();
  await page.exposeFunction("report", report);
  await page.goto(site.url);
  await page.evaluate(async (path) => {
    const { measureAll } = await import(path);
    const dist = new URL("/bindings-wasm/dist/", location.href);
    const host = {
      dist,
      readWasm: async () => (await fetch(new URL("samepatient.wasm", dist))).arrayBuffer(),
      entry: `${dist}index.js`,
      miniSearch: "/node_modules/minisearch/dist/es/index.js",
    };
    const reports = [];
    await measureAll(host, await (await fetch("/data.json")).json(), (line) => reports.push(globalThis.report(line)));
    await Promise.all(reports);
  }, `/bench/js/${name}`);
}

/** The `--in` option, for `parseArgs`. */
export const HOST_OPTION = { type: "string", multiple: true, default: ["node", "chromium"] };

/**
 * Calls `measureAll(host, data, report)` of the module `name` in this directory. `data` must survive JSON.
 * @type {(hosts: string[], name: string, data: object) => Promise<void>}
 */
export async function runInHosts(hosts, name, data) {
  for (const host of hosts) {
    const run = { node: runInNode, chromium: runInChromium }[host];
    if (!run) throw new Error(`--in must be node or chromium, not ${host}.`);
    await run(name, data, (line) => console.log(JSON.stringify({ interface: host, ...line })));
  }
}
