import { SamePatientError } from "../error.js";
import type { Commands, Reply, Request } from "./worker.js";

interface ScriptPolicy {
  createScriptURL(url: string): string;
}

let policy: ScriptPolicy | undefined;

/** The worker's url, in the form that a page with Trusted Types accepts. */
function getWorkerUrl(): string {
  const url = new URL("./worker.js", import.meta.url).href;
  const { trustedTypes } = globalThis as {
    trustedTypes?: { createPolicy(name: string, rules: ScriptPolicy): ScriptPolicy };
  };
  policy ??= trustedTypes?.createPolicy("samepatient", { createScriptURL: () => url });
  return policy?.createScriptURL(url) ?? url;
}

const START_FAILURE_MESSAGE =
  "The engine's worker did not start. Serve worker.js from the page's own origin, and allow it with worker-src 'self'.";

/** An RPC client for one worker. After a failure, every call fails. */
export class WorkerClient {
  #worker: Worker | undefined;
  #failure: SamePatientError | undefined;
  #lastId = 0;
  readonly #pending = new Map<number, { resolve(value: unknown): void; reject(error: unknown): void }>();
  /** Counts roster loads, so that one that was superseded can stop. */
  rosterGeneration = 0;
  /** Settles when the engine has loaded or cannot. */
  readonly started: Promise<unknown>;

  constructor() {
    try {
      this.#worker = new Worker(getWorkerUrl());
      this.#worker.onmessage = ({ data }: MessageEvent<Reply>) => this.#receive(data);
      this.#worker.onerror = () => this.stop(new SamePatientError("io", START_FAILURE_MESSAGE));
    } catch (cause) {
      this.stop(Object.assign(new SamePatientError("io", START_FAILURE_MESSAGE), { cause }));
    }
    this.started = this.#send("start", [new URL("./element.wasm", import.meta.url).href]);
    this.started.catch((error: SamePatientError) => this.stop(error));
  }

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  async call<Name extends keyof Commands>(
    name: Name,
    ...args: Parameters<Commands[Name]>
  ): Promise<ReturnType<Commands[Name]>> {
    await this.started;
    return this.#send(name, args) as Promise<ReturnType<Commands[Name]>>;
  }

  stop(reason = new SamePatientError("cancelled", "The element was removed from the page.")): void {
    this.#failure ??= reason;
    this.#worker?.terminate();
    for (const { reject } of this.#pending.values()) reject(this.#failure);
    this.#pending.clear();
  }

  #send(name: keyof Commands, args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const id = ++this.#lastId;
      try {
        this.#worker?.postMessage({ id, name, args } satisfies Request);
      } catch {
        // The browser's own message quotes what it could not copy.
        throw new SamePatientError("invalid_input", "Records must be plain objects, not proxies or functions.");
      }
      this.#pending.set(id, { resolve, reject });
    });
  }

  #receive(reply: Reply): void {
    if ("crashed" in reply) {
      this.stop(new SamePatientError("io", "The engine stopped unexpectedly. It may have run out of memory."));
      return;
    }
    const pending = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    if ("value" in reply) pending?.resolve(reply.value);
    else pending?.reject(new SamePatientError(reply.error.kind, reply.error.message, reply.error));
  }
}
