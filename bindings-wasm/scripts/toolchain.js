// Finds or installs what the build needs beyond Rust and Node. Tools are kept outside the checkout.

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const TARGET = "wasm32-unknown-unknown";
const CACHE_DIRECTORY = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "samepatient");

/** Progress goes to stderr, because `npm pack --json` owns stdout. */
export function runCommand(command, args, options = {}) {
  execFileSync(command, args, { cwd: ROOT, stdio: ["ignore", 2, 2], ...options });
}

export function readOutput(command, args, options = {}) {
  return execFileSync(command, args, { cwd: ROOT, stdio: ["ignore", "pipe", 2], encoding: "utf8", ...options });
}

function canRun(command, args) {
  return spawnSync(command, args, { cwd: ROOT, stdio: "ignore" }).status === 0;
}

export function installNodePackages() {
  if (existsSync(join(ROOT, "node_modules", "esbuild"))) return;
  runCommand("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], {
    shell: process.platform === "win32",
  });
}

/** Installs Rust's WebAssembly target unless it is present. */
export function installWasmTarget() {
  if (!canRun("cargo", ["--version"])) throw new Error("Building samepatient needs Rust 1.100: see https://rustup.rs.");
  if (existsSync(readOutput("rustc", ["--print", "target-libdir", "--target", TARGET]).trim())) return;
  if (!canRun("rustup", ["target", "add", TARGET])) {
    throw new Error(`Rust's WebAssembly target is missing, and \`rustup target add ${TARGET}\` failed.`);
  }
}

/** Returns the path of the wasm-bindgen command whose version matches the crate, and installs it if needed. */
export function installWasmBindgen() {
  const [, version] = readFileSync(join(ROOT, "Cargo.lock"), "utf8").match(/name = "wasm-bindgen"\s+version = "(.+)"/);
  const root = join(CACHE_DIRECTORY, `wasm-bindgen-${version}`);
  const command = join(root, "bin", "wasm-bindgen");
  if (!canRun(command, ["--version"])) {
    // Unoptimized and without TLS it compiles in a fraction of the time, and its own work takes seconds either way.
    const debugFlags = ["--debug", "--no-default-features", "--bin", "wasm-bindgen"];
    runCommand(
      "cargo",
      ["install", "wasm-bindgen-cli", "--version", version, "--locked", "--root", root, ...debugFlags],
      {
        env: { ...process.env, CARGO_PROFILE_DEV_DEBUG: "false" },
      },
    );
  }
  return command;
}
