import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** The strictest policy that the package is documented to run under. */
export const STRICT_POLICY = [
  "default-src 'none'",
  "script-src 'self' 'wasm-unsafe-eval'",
  "worker-src 'self'",
  "connect-src 'self'",
  "require-trusted-types-for 'script'",
  "trusted-types samepatient",
].join("; ");

const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".json": "application/json",
  ".wasm": "application/wasm",
};

function findExecutable(names) {
  const directories = process.env.PATH.split(delimiter);
  return directories.flatMap((directory) => names.map((name) => join(directory, name))).find(existsSync);
}

export function launchBrowser() {
  const executablePath = process.env.CHROMIUM || findExecutable(["chromium", "chromium-browser", "google-chrome"]);
  assert.ok(executablePath, "These tests need Chromium, on PATH or named by CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Serves a directory on loopback. `routes` maps a path to a body, or to a function that answers the request. */
export async function startServer(directory, { routes = {}, policy = STRICT_POLICY } = {}) {
  const server = createServer((request, response) => {
    const path = new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    if (typeof routes[path] === "function") return routes[path](request, response);
    const body = routes[path] ?? (existsSync(join(directory, path)) ? readFileSync(join(directory, path)) : undefined);
    if (body === undefined) return response.writeHead(404).end();
    response.setHeader("Content-Type", TYPES[extname(path)] ?? "application/octet-stream");
    if (policy) response.setHeader("Content-Security-Policy", policy);
    response.end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    routes,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** A page in a fresh profile, closed with the test. `page.errors` collects its errors and policy violations. */
export async function openPage(t, browser, url, options = {}) {
  const page = await browser.newPage(options);
  t.after(() => page.close());
  page.errors = [];
  page.on("pageerror", (error) => page.errors.push(error.message));
  page.on("console", (message) => {
    const text = `${message.text()} ${message.location().url}`;
    if (message.type() === "error" && !text.includes("favicon.ico")) page.errors.push(text);
  });
  await page.goto(url);
  return page;
}

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`),
    [],
  );
}
