import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const DIST = join(ROOT, "bindings-wasm", "dist");

/** A user's project outside the checkout, with the packed tarball installed. */
export function createProject() {
  const directory = mkdtempSync(join(tmpdir(), "samepatient-"));
  const run = (command, args, cwd = directory) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });
  const write = (files) => {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, path)), { recursive: true });
      writeFileSync(join(directory, path), text);
    }
  };
  const tarball = run("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", directory], ROOT).trim();
  write({ "package.json": '{ "private": true, "type": "module" }' });
  run("npm", ["install", "--offline", "--no-audit", "--no-fund", `./${tarball}`]);
  return { directory, run, write, remove: () => rmSync(directory, { recursive: true, force: true }) };
}
