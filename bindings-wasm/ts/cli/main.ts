#!/usr/bin/env node
// The entry point of the `samepatient` command. The engine blocks its thread, so the command runs in a worker while
// the main thread handles signals.

import { readFileSync, rmSync } from "node:fs";
import { isMainThread, Worker } from "node:worker_threads";
import { setEmbeddedEngine } from "../engine.js";
import { EXIT_CODES, runCli } from "./run.js";

function superviseWorker(): void {
  const worker = new Worker(new URL(import.meta.url), { argv: process.argv.slice(2) });
  const temporaryPaths: string[] = [];
  let isInterrupted = false;
  worker.on("message", (path: string) => temporaryPaths.push(path));
  worker.on("exit", (exitCode) => {
    // A half-written file would hold patients' values.
    for (const path of temporaryPaths) rmSync(path, { force: true });
    if (isInterrupted) console.error("samepatient: interrupted");
    process.exitCode = isInterrupted ? EXIT_CODES.interrupted : exitCode;
  });
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      isInterrupted = true;
      void worker.terminate();
    });
  }
  // The reader, such as `head`, may close the pipe early.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
}

if (isMainThread) {
  superviseWorker();
} else {
  setEmbeddedEngine(() => readFileSync(new URL("./samepatient.wasm", import.meta.url)));
  process.exitCode = runCli(process.argv.slice(2));
}
