import { SamePatientError } from "../error.js";
import type { Check, Form, FormField } from "../generated/types.js";
import { DefaultValues } from "./defaults.js";
import { type FieldMap, FormControls, type FormRecord } from "./form.js";
import { type CandidateSource, TOO_LITTLE } from "./sources.js";
import type { QueryOptions } from "./worker.js";
import { WorkerClient } from "./worker-client.js";

/** Only `none` means that the patient was ruled out. */
export type CheckState = Check["status"] | "checking" | "failed";

export type Outcome = { record: FormRecord; check: Check } | { error: SamePatientError };

/** The inputs of one check. */
export interface Job {
  form: Element | null;
  fields: FieldMap;
  source: CandidateSource | undefined;
  options: QueryOptions;
  timeout: number;
}

interface Plan {
  controls: FormControls;
  fields: FieldMap;
  description: Form;
  planned: FormField[];
}

/** Reads a form and checks it. Starting a check cancels the previous one. */
export class Checker {
  readonly #defaults = new DefaultValues();
  #worker: WorkerClient | undefined;
  #controller: AbortController | undefined;
  #plan: Plan | undefined;
  #lastSeen: { controls: FormControls | undefined; record: FormRecord; fingerprint: string } | undefined;

  /** A worker that failed is replaced. */
  get worker(): WorkerClient {
    if (!this.#worker || this.#worker.failed) this.#worker = new WorkerClient();
    return this.#worker;
  }

  /** The form's values when it was last read. */
  get record(): FormRecord {
    return this.#lastSeen?.record ?? {};
  }

  /** Reads `form`, and returns whether it changed since the last read. `inputTarget` is a control that was edited. */
  pollForm(form: Element | null, inputTarget?: unknown): boolean {
    const previous = this.#lastSeen;
    const controls = form ? new FormControls(form) : undefined;
    let record: FormRecord = {};
    if (controls) {
      if (inputTarget) this.#defaults.observeInput(controls, inputTarget);
      this.#defaults.observeControls(controls);
      if (this.#plan?.controls.equals(controls)) {
        record = controls.readRecord(this.#defaults.filterPlan(controls, this.#plan.planned));
      }
    }
    this.#lastSeen = { controls, record, fingerprint: JSON.stringify([record, controls?.findFilledIndexes()]) };
    const hasSameControls =
      controls && previous?.controls ? controls.equals(previous.controls) : controls === previous?.controls;
    return !hasSameControls || this.#lastSeen.fingerprint !== previous?.fingerprint;
  }

  /** Resolves to undefined if the check is cancelled. `onLateRoster` is called if a roster loads after the timeout. */
  async run(createJob: () => Job, onLateRoster: () => void): Promise<Outcome | undefined> {
    this.cancel();
    const controller = new AbortController();
    this.#controller = controller;
    const timeoutError = new SamePatientError("io", "The check exceeded its timeout.");
    let timer: ReturnType<typeof setTimeout> | undefined;
    const onPrepared = () => {
      if (this.#controller === controller && controller.signal.reason === timeoutError) onLateRoster();
    };
    let outcome: Outcome;
    try {
      const job = createJob();
      timer = setTimeout(() => controller.abort(timeoutError), job.timeout);
      const aborted = new Promise<never>((_, reject) => {
        controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
      });
      outcome = await Promise.race([this.#check(job, controller.signal, onPrepared), aborted]);
    } catch (cause) {
      const unexpected = Object.assign(new SamePatientError("io", "The check failed."), { cause });
      outcome = { error: cause instanceof SamePatientError ? cause : unexpected };
    }
    clearTimeout(timer);
    return this.#controller === controller ? outcome : undefined;
  }

  cancel(): void {
    this.#controller?.abort();
    this.#controller = undefined;
  }

  stop(): void {
    this.cancel();
    this.#worker?.stop();
  }

  async #check({ form, fields, source, options }: Job, signal: AbortSignal, onPrepared: () => void): Promise<Outcome> {
    this.pollForm(form);
    if (!form) throw new SamePatientError("not_found", 'No form: put the element in one, or name its id in "for".');
    const worker = this.worker;
    const prepared = source?.prepare(worker);
    const [plan] = await Promise.all([this.#getPlan(worker, form, fields, signal), worker.started]);
    const readRecord = () => {
      signal.throwIfAborted();
      this.pollForm(form);
      return this.record;
    };
    // An empty form does not wait for the roster, which keeps loading.
    if (signal.aborted || Object.keys(readRecord()).length) await prepared;
    onPrepared();
    const record = readRecord();
    let check = TOO_LITTLE;
    if (Object.keys(record).length) {
      if (!source) throw new SamePatientError("not_found", "There is nothing to check against: set roster or lookup.");
      check = await source.check(worker, record, options, signal);
    }
    if (check.status === "too_little") {
      await worker.call("checkFormCoverage", plan.description, plan.controls.findFilledIndexes());
    }
    return { record, check };
  }

  /** Plans again if the controls change while the worker plans. */
  async #getPlan(worker: WorkerClient, form: Element, fields: FieldMap, signal: AbortSignal): Promise<Plan> {
    for (;;) {
      const controls = new FormControls(form);
      if (this.#plan?.fields === fields && this.#plan.controls.equals(controls)) return this.#plan;
      signal.throwIfAborted();
      const description = controls.describe(fields);
      this.#plan = { controls, fields, description, planned: await worker.call("planForm", description) };
    }
  }
}
