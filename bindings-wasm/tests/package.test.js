// The packed tarball, installed outside the checkout as a user would have it.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { gzipSync } from "node:zlib";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { launchBrowser, openPage, startServer } from "./support/browser.js";
import { KATHY, PATIENTS } from "./support/desk.js";
import { createProject, ROOT } from "./support/project.js";
import { readSnippets } from "./support/snippets.js";

const project = createProject();
const installed = join(project.directory, "node_modules", "samepatient");
const dist = join(installed, "bindings-wasm", "dist");
const frontDeskSnippets = readSnippets("docs/front-desk.md");
const snippetsByName = Object.fromEntries(
  frontDeskSnippets.filter(({ name }) => name).map(({ name, code }) => [name, code]),
);
const COMPILER = join(ROOT, "node_modules", "typescript", "bin", "tsc");
const FIRST_MATCH = `new Roster(${JSON.stringify(PATIENTS)}).check(${JSON.stringify(KATHY)}).matches[0].id`;

let browser;
before(async () => {
  browser = await launchBrowser();
});
after(async () => {
  await browser.close();
  project.remove();
});

async function pickCathy(page) {
  for (const [name, value] of Object.entries(KATHY)) await page.locator(`[name=${name}]`).fill(value);
  await page.getByRole("button", { name: "Use this patient" }).click();
}

test("it has no dependencies", () => {
  assert.deepEqual(
    readdirSync(join(project.directory, "node_modules")).filter((name) => !name.startsWith(".")),
    ["samepatient"],
  );
});

function measureElementDownload() {
  const files = ["element.js", "worker.js", "element.wasm"];
  return files.reduce((sum, name) => sum + gzipSync(readFileSync(join(dist, name)), { level: 9 }).length, 0);
}

test("the element's scripts and engine fit their budget of 480 KB gzipped", { todo: "they are about 566 KB" }, () => {
  assert.ok(measureElementDownload() <= 480_000, `${measureElementDownload()} bytes`);
});

test("the element's download does not grow past 570 KB gzipped", () => {
  assert.ok(measureElementDownload() <= 570_000, `${measureElementDownload()} bytes`);
});

test("Node can import it and require it, and import the element while rendering a page", () => {
  project.write({
    "a.js": `import "samepatient/element"; import { init, Roster } from "samepatient"; await init(); console.log(${FIRST_MATCH});`,
    "b.cjs": `const { Roster } = require("samepatient"); console.log(${FIRST_MATCH});`,
  });
  for (const script of ["a.js", "b.cjs"]) assert.equal(project.run(process.execPath, [script]), "1\n");
});

test("the command runs from the installed package", () => {
  const args = ["exec", "--offline", "--", "samepatient", "dedupe", join(ROOT, "examples", "patients.csv"), "--json"];
  assert.equal(JSON.parse(project.run("npm", args)).rows, 1000);
});

test("a tool bundled into one file runs from a directory without the package", (t) => {
  project.write({ "tool.js": `import { Roster } from "samepatient"; console.log(${FIRST_MATCH});` });
  const directory = `${project.directory}-bundle`;
  t.after(() => rmSync(directory, { recursive: true }));
  for (const [format, name] of Object.entries({ esm: "tool.mjs", cjs: "tool.cjs" })) {
    const [entryPoints, outfile] = [[join(project.directory, "tool.js")], join(directory, name)];
    assert.deepEqual(esbuild.buildSync({ entryPoints, outfile, format, bundle: true, platform: "node" }).warnings, []);
    assert.equal(project.run(process.execPath, [name], directory), "1\n");
  }
});

test("its types check for both kinds of module, and catch a mistake", () => {
  const uses = `import { compare, dedupe, type Grade } from "samepatient";
    export const grade: Grade = compare({ given: "A" }, { dob: new Date() }).grade;
    interface Row { first_name: string }
    export const name: string | undefined = dedupe([] as Row[]).records[0]?.first_name;
    // @ts-expect-error
    export const wrong = grade === "sure";
    export function count(): number { using result = dedupe([new FormData()]); return result.summary.patients; }
    export const pending = (rows: AsyncIterable<Row>) => dedupe(rows).then(({ records }) => records[0]?.first_name);`;
  project.write({
    "uses.cts": uses,
    "uses.mts": `${uses}
      import "samepatient/element";
      document.querySelector("samepatient-check")?.addEventListener("samepatient-use", ({ detail }) => detail.match.score);`,
  });
  const flags = ["--noEmit", "--strict", "--module", "node16", "--target", "es2022"];
  assert.equal(project.run(process.execPath, [COMPILER, ...flags, "uses.cts", "uses.mts"]), "");
});

test("the element's JSX types check in React, and catch a mistake", () => {
  mkdirSync(join(project.directory, "node_modules", "@types"));
  symlinkSync(
    join(ROOT, "node_modules", "@types", "react"),
    join(project.directory, "node_modules", "@types", "react"),
    "junction",
  );
  project.write({
    "form.tsx": `import type {} from "samepatient/jsx";
      export const valid = <samepatient-check date-order="dmy" lookup={() => null} onsamepatient-use={({ detail }) => detail.id} />;
      // @ts-expect-error
      export const invalid = <samepatient-check date-order="ymd" />;`,
  });
  const flags = ["--noEmit", "--strict", "--module", "preserve", "--jsx", "react-jsx"];
  assert.equal(project.run(process.execPath, [COMPILER, ...flags, "form.tsx"]), "");
});

test("the JavaScript of each page of the manual runs", () => {
  cpSync(join(ROOT, "examples"), join(project.directory, "examples"), { recursive: true });
  const pages = [...readdirSync(ROOT), ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)];
  for (const page of pages.filter((name) => name.endsWith(".md") && name !== "docs/front-desk.md")) {
    const blocks = readSnippets(page).filter(({ language }) => language === "js");
    project.write({ "page.js": blocks.map(({ code }) => code).join("\n") });
    assert.doesNotThrow(() => project.run(process.execPath, ["page.js"]), page);
  }
});

test("the manual's plain page works under a strict policy", async (t) => {
  for (const name of ["element.js", "worker.js", "element.wasm"]) {
    cpSync(join(dist, name), join(project.directory, "site", "samepatient", name));
  }
  const routes = {
    "/index.html": `<!doctype html>${frontDeskSnippets.find(({ language }) => language === "html").code}`,
    "/register.js": snippetsByName["register.js"],
    "/patients.json": JSON.stringify(PATIENTS),
    "/charts/1": (_request, response) => response.end("A chart"),
  };
  const site = await startServer(join(project.directory, "site"), { routes });
  t.after(site.close);
  const page = await openPage(t, browser, site.url);
  await pickCathy(page);
  await page.waitForURL(/charts\/1$/);
  assert.deepEqual(page.errors, []);
});

test("the manual's React form works under Vite", async (t) => {
  for (const name of ["react", "react-dom", "scheduler"]) {
    symlinkSync(join(ROOT, "node_modules", name), join(project.directory, "node_modules", name), "junction");
  }
  project.write({
    ...snippetsByName,
    "index.html": '<!doctype html><div id="app"></div><script type="module" src="/main.jsx"></script>',
    "main.jsx": `import { StrictMode } from "react";
      import { createRoot } from "react-dom/client";
      import { init, Roster } from "samepatient";
      import { connectServer } from "./server.js";
      import { Register } from "./Register.jsx";
      await init();
      const openChart = (id) => { document.title = id + " " + ${FIRST_MATCH}; };
      createRoot(document.getElementById("app")).render(<StrictMode><Register openChart={openChart} /></StrictMode>);
      globalThis.customize = async () => { connectServer("token"); await import("./wording.js"); await import("./fields.js"); };`,
  });
  const config = { root: project.directory, configFile: false, logLevel: "error" };
  const register = async (t, url) => {
    const page = await openPage(t, browser, url);
    await page.route("**/api/similar", (route) => route.fulfill({ json: PATIENTS }));
    await pickCathy(page);
    assert.equal(await page.title(), "1 1");
    assert.deepEqual(page.errors, []);
    return page;
  };

  await t.test("dev server", async (t) => {
    const server = await vite.createServer({ ...config, server: { host: "127.0.0.1", port: 0 } });
    t.after(() => server.close());
    await register(t, (await server.listen()).resolvedUrls.local[0]);
  });

  await t.test("build", async (t) => {
    await vite.build(config);
    const site = await startServer(join(project.directory, "dist"));
    t.after(site.close);
    const page = await register(t, site.url);
    await page.evaluate(() => globalThis.customize());
    const settings = await page.locator("samepatient-check").evaluate((it) => [it.fields.family, it.wording.found(2)]);
    assert.deepEqual(settings, ["f17", "Pacientes parecidos: 2"]);
  });
});
