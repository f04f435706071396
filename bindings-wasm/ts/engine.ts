import { SamePatientError } from "./error.js";
import * as glue from "./generated/glue.js";

/** The source of the WebAssembly module. The default is `samepatient.wasm` in this script's directory. */
export interface InitOptions {
  wasm?: string | URL | Response | BufferSource | WebAssembly.Module | undefined;
}

let isLoaded = false;
let loading: Promise<void> | undefined;
let readEmbeddedEngine: (() => BufferSource) | undefined;

/** Node's entry point embeds the engine, so it loads synchronously on first use. */
export function setEmbeddedEngine(read: () => BufferSource): void {
  readEmbeddedEngine = read;
}

/** Loads the engine. Await it once before any other call; further calls cost nothing. */
export function init({ wasm }: InitOptions = {}): Promise<void> {
  loading ??= loadEngine(wasm).catch((cause: unknown) => {
    loading = undefined;
    const advice = "Check that its .wasm file is served, and that the page's policy allows 'wasm-unsafe-eval'.";
    throw Object.assign(new SamePatientError("io", `The engine did not load. ${advice}`), { cause });
  });
  return loading;
}

async function loadEngine(wasm: InitOptions["wasm"]): Promise<void> {
  if (isLoaded) return;
  await glue.default({
    module_or_path: wasm ?? readEmbeddedEngine?.() ?? new URL("./samepatient.wasm", import.meta.url),
  });
  isLoaded = true;
}

/** @internal The Rust glue, once it is loaded. */
export function getEngine(): typeof glue {
  if (!isLoaded) {
    if (!readEmbeddedEngine)
      throw new SamePatientError("invalid_input", "Call `await init()` before using samepatient.");
    glue.initSync({ module: readEmbeddedEngine() });
    isLoaded = true;
  }
  return glue;
}
