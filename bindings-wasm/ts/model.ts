import { checkString, toJson } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { ModelHandle } from "./generated/glue.js";
import type { ModelDocument } from "./generated/types.js";

let untrained: Model | undefined;

/** What counts as evidence and how much. It never changes, and holds no patient's value. */
export class Model {
  #handle: ModelHandle | undefined;

  private constructor(handle: unknown) {
    if (!(handle instanceof getEngine().ModelHandle)) {
      throw new SamePatientError(
        "invalid_input",
        "Make a Model with Model.default, preset or fromJson, or with train.",
      );
    }
    this.#handle = handle;
  }

  /** The untrained model, built on Census name frequencies. */
  static default(): Model {
    untrained ??= new Model(getEngine().ModelHandle.untrained());
    return untrained;
  }

  /** A published textbook configuration. These link twins. */
  static preset(name: "basic" | "tiered" | "graded"): Model {
    return new Model(getEngine().ModelHandle.preset(checkString(name, "The preset's name")));
  }

  /** Reads and validates a model, from JSON text or the object that it parses to. */
  static fromJson(json: string | ModelDocument): Model {
    return new Model(getEngine().ModelHandle.fromJson(typeof json === "string" ? json : toJson(json)));
  }

  /** Sixteen hex digits that change with any part of the model. */
  get fingerprint(): string {
    return Model.unwrap(this).fingerprint();
  }

  /** The model as indented JSON, which Python and Rust read too. */
  toJson(): string {
    return Model.unwrap(this).toJson();
  }

  /** A copy of the document, to edit and pass to `fromJson`. */
  toJSON(): ModelDocument {
    return JSON.parse(this.toJson());
  }

  /** Releases this model. Its memory is freed once no match refers to it. The shared default model is kept. */
  [Symbol.dispose](): void {
    if (this !== untrained) this.#handle = undefined;
  }

  /** @internal */
  static wrap(handle: ModelHandle): Model {
    return new Model(handle);
  }

  /** @internal The model's own handle, for a call that borrows it. */
  static unwrap(model: Model | null | undefined): ModelHandle {
    const selected = model ?? Model.default();
    if (selected instanceof Model && selected.#handle) return selected.#handle;
    const message = selected instanceof Model ? "This Model was freed." : "`model` takes a Model: see Model.fromJson.";
    throw new SamePatientError("invalid_input", message, { field: "model" });
  }
}

/** @internal A handle for a call that consumes it. */
export function cloneModelHandle(model: Model | null | undefined): ModelHandle | undefined {
  return model === undefined || model === null ? undefined : Model.unwrap(model).share();
}
