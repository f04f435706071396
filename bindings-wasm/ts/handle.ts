import { SamePatientError } from "./error.js";

/** Owns an object in WebAssembly memory. */
export class Handle<Inner extends { free(): void }> {
  #inner: Inner | undefined;
  readonly #name: string;

  constructor(name: string, inner: Inner) {
    this.#name = name;
    this.#inner = inner;
  }

  get(): Inner {
    if (!this.#inner) throw new SamePatientError("invalid_input", `This ${this.#name} was freed.`);
    return this.#inner;
  }

  free(): void {
    this.#inner?.free();
    this.#inner = undefined;
  }
}
