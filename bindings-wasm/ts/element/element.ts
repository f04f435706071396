import { SamePatientError } from "../error.js";
import type { Check, DateOrder, NameOrder, RosterMatch } from "../generated/types.js";
import type { PatientRecord, ReadSettings } from "../input.js";
import { Checker, type CheckState, type Job, type Outcome } from "./checker.js";
import { Dismissals } from "./dismissals.js";
import { extendsRecord, type FieldMap, type FormRecord } from "./form.js";
import {
  type CandidateSource,
  type Lookup,
  LookupCandidates,
  RosterCandidates,
  type RosterSource,
  toCloneableRecord,
} from "./sources.js";
import { View } from "./view.js";
import { ENGLISH, type Wording } from "./wording.js";
import type { Settings } from "./worker.js";
import type { WorkerClient } from "./worker-client.js";

/** The clerk's decision about one listed patient. */
export interface Choice {
  id: string;
  source: string | null;
  match: RosterMatch;
  /** The form's values. */
  record: PatientRecord;
}

export interface SamePatientEventMap {
  "samepatient-use": CustomEvent<Choice>;
  "samepatient-dismiss": CustomEvent<Choice>;
  "samepatient-result": CustomEvent<Check>;
  "samepatient-error": CustomEvent<SamePatientError>;
}

declare global {
  interface HTMLElementTagNameMap {
    "samepatient-check": SamePatientCheck;
  }
  interface GlobalEventHandlersEventMap extends SamePatientEventMap {}
}

interface Properties {
  roster: RosterSource | null;
  lookup: Lookup | null;
  model: string | { toJson(): string } | null;
  columns: ReadSettings["columns"] | null;
  fields: FieldMap | null;
  wording: Partial<Wording> | null;
}

const PROPERTIES = ["roster", "lookup", "model", "columns", "fields", "wording"] as const;
const NO_FIELDS: FieldMap = {};
/** The idle time before a check. A look-up costs the site a request. */
const DEBOUNCE_MS = { roster: 60, lookup: 250 };
/** A faster result replaces the last one without a flicker of "checking". */
const PROGRESS_DELAY_MS = { typing: 200, loading: 1000 };
/** Scripts and card scanners fill a form without raising events. */
const POLL_INTERVAL_MS = 300;

// A server that renders the page imports this module too.
const Base = globalThis.HTMLElement ?? (class {} as typeof HTMLElement);

/** `<samepatient-check>`: warns, while a form is filled in, that the patient may already be registered. */
export class SamePatientCheck extends Base {
  static readonly observedAttributes = [
    "for",
    "roster",
    "limit",
    "exclude",
    "exclude-source",
    "date-order",
    "name-order",
  ];

  /** The patients to check against, held in the browser. */
  declare roster: Properties["roster"];
  /** The site's own search. When set, it is used instead of `roster`. */
  declare lookup: Properties["lookup"];
  /** A Model or its JSON. A snapshot brings its own. */
  declare model: Properties["model"];
  /** Which key of the site's records holds which field, where the names do not say. */
  declare columns: Properties["columns"];
  /** Which control holds which field, where `autocomplete` and `name` do not say. */
  declare fields: Properties["fields"];
  /** Overrides any of the element's text. */
  declare wording: Properties["wording"];

  static {
    for (const name of PROPERTIES) {
      Object.defineProperty(SamePatientCheck.prototype, name, {
        get(this: SamePatientCheck) {
          return this.#properties[name] ?? null;
        },
        set(this: SamePatientCheck, value: never) {
          this.#setProperty(name, value);
        },
      });
    }
  }

  readonly #properties: Partial<Properties> = {};
  readonly #checker = new Checker();
  readonly #dismissals = new Dismissals();
  readonly #view = new View(this.attachShadow({ mode: "open" }), {
    use: (match) => this.#isCurrent() && this.#emitEvent("samepatient-use", this.#createChoice(match)),
    dismiss: (match) => this.#isCurrent() && this.#dismiss(match),
    undo: () => this.#restoreDismissed(),
    retry: () => void this.check(),
  });
  #wording: Wording = ENGLISH;
  #source: CandidateSource | undefined;
  /** Outlives a look-up or a change of settings, so that edits are kept as long as `roster` is the same. */
  #rosterSource: RosterCandidates | undefined;
  #outcome: Outcome | undefined;
  /** Whether the outcome came from another source or describes another person. */
  #isOutcomeStale = false;
  #pending: { promise: Promise<Check | null>; resolve(check: Check | null): void } | undefined;
  #debounceTimer: ReturnType<typeof setTimeout> | undefined;
  #progressTimer: ReturnType<typeof setTimeout> | undefined;
  #stopWatching: (() => void) | undefined;

  /** The state of the check of the form's current values. */
  get state(): CheckState {
    if (this.#pending) return "checking";
    return this.#outcome && "error" in this.#outcome ? "failed" : (this.result?.status ?? "too_little");
  }

  /** The latest result, or null when no check was made. */
  get result(): Check | null {
    return this.#outcome && "check" in this.#outcome ? this.#outcome.check : null;
  }

  /** Checks now. Resolves to null, and never rejects, when no check could be made. */
  check(): Promise<Check | null> {
    this.#scheduleCheck(0);
    return this.#pending?.promise ?? Promise.resolve(null);
  }

  /** Adds a newly registered patient to the roster. */
  addRecord(record: PatientRecord): Promise<void> {
    const copy = toCloneableRecord(record);
    return this.#editRoster((worker) => worker.call("add", copy, this.#getSettings()));
  }

  /** Replaces the roster's record that has this one's source and id. */
  updateRecord(record: PatientRecord): Promise<void> {
    const copy = toCloneableRecord(record);
    return this.#editRoster((worker) => worker.call("update", copy));
  }

  /** Removes a record from the roster. */
  removeRecord(id: string, source?: string): Promise<void> {
    return this.#editRoster((worker) => worker.call("remove", id, source));
  }

  connectedCallback(): void {
    // A property that was set before this class was defined hides its accessor.
    for (const name of PROPERTIES.filter((name) => Object.hasOwn(this, name))) {
      const value = this[name];
      delete this[name];
      this.#setProperty(name, value as never);
    }
    const root = this.getRootNode();
    const poll = (event?: Event) => this.#pollForm(event?.target);
    const interval = setInterval(poll, POLL_INTERVAL_MS);
    root.addEventListener("input", poll, true);
    this.#stopWatching = () => {
      clearInterval(interval);
      root.removeEventListener("input", poll, true);
      this.#view.disconnect();
    };
    this.#view.connect();
    this.#checker.pollForm(this.#getForm());
    this.#scheduleCheck(0);
  }

  disconnectedCallback(): void {
    this.#stopWatching?.();
    this.#stopWatching = undefined;
    // An element that is only being moved keeps its worker and roster.
    queueMicrotask(() => {
      if (this.isConnected) return;
      clearTimeout(this.#debounceTimer);
      this.#checker.stop();
      this.#finishCheck(undefined);
    });
  }

  attributeChangedCallback(name: string, previous: string | null, value: string | null): void {
    if (previous === value) return;
    if (name === "roster") this.roster = value;
    else {
      if (name === "name-order") this.#source = undefined;
      this.#scheduleCheck(0);
    }
  }

  #pollForm(inputTarget?: unknown): void {
    if (!this.#checker.pollForm(this.#getForm(), inputTarget)) return;
    this.#scheduleCheck(this.lookup ? DEBOUNCE_MS.lookup : DEBOUNCE_MS.roster);
  }

  /** Whether the displayed patients were found for the form's current values. */
  #isCurrent(): boolean {
    this.#pollForm();
    return !this.#pending;
  }

  #setProperty<Name extends keyof Properties>(name: Name, value: Properties[Name]): void {
    if (this.#properties[name] === value) return;
    this.#properties[name] = value;
    if (name === "wording") {
      this.#wording = { ...ENGLISH, ...this.wording };
      this.#render();
      return;
    }
    if (name !== "fields") this.#source = undefined;
    this.#isOutcomeStale = true;
    this.#scheduleCheck(0);
  }

  #getSettings(): Settings {
    const model = typeof this.model === "string" ? this.model : this.model?.toJson();
    return { model, columns: this.columns ?? undefined, name_order: this.#getNameOrder() };
  }

  #getSource(): CandidateSource | undefined {
    if (this.#source) return this.#source;
    if (this.lookup) this.#source = new LookupCandidates(this.lookup, this.#getSettings());
    else if (this.roster) {
      this.#rosterSource = new RosterCandidates(this.roster, this.#getSettings(), this.#rosterSource);
      this.#source = this.#rosterSource;
    }
    return this.#source;
  }

  async #editRoster(edit: (worker: WorkerClient) => Promise<void>): Promise<void> {
    const source = this.#getSource();
    if (!(source instanceof RosterCandidates)) throw new SamePatientError("not_found", "The element has no roster.");
    await source.applyEdit(this.#checker.worker, edit);
    this.#scheduleCheck(0);
  }

  #getForm(): Element | null {
    const id = this.getAttribute("for");
    return id ? (this.getRootNode() as Document | ShadowRoot).getElementById(id) : this.closest("form");
  }

  #getNameOrder(): NameOrder | undefined {
    return (this.getAttribute("name-order") ?? undefined) as NameOrder | undefined;
  }

  #getLimit(): number {
    return Number(this.getAttribute("limit")) || 3;
  }

  #createJob(): Job {
    const id = this.getAttribute("exclude") || undefined;
    const source = this.getAttribute("exclude-source") || undefined;
    const options = {
      limit: this.#getLimit() + this.#dismissals.size,
      exclude: id === undefined ? undefined : { id, source },
      name_order: this.#getNameOrder(),
      date_order: (this.getAttribute("date-order") ?? undefined) as DateOrder | undefined,
    };
    const timeout = Number(this.getAttribute("timeout")) || 10_000;
    return { form: this.#getForm(), fields: this.fields ?? NO_FIELDS, source: this.#getSource(), options, timeout };
  }

  #scheduleCheck(delay: number): void {
    if (!this.#stopWatching) return;
    this.#checker.cancel();
    if (this.#outcome && "record" in this.#outcome && !this.#isOutcomeStale) {
      this.#isOutcomeStale = !extendsRecord(this.#checker.record, this.#outcome.record);
      if (this.#isOutcomeStale && this.#pending) this.#render();
    }
    if (!this.#pending) {
      this.#pending = Promise.withResolvers();
      this.#view.setBusy(true);
      this.#progressTimer = setTimeout(
        () => this.#render(),
        this.#outcome ? PROGRESS_DELAY_MS.typing : PROGRESS_DELAY_MS.loading,
      );
    }
    clearTimeout(this.#debounceTimer);
    this.#debounceTimer = setTimeout(async () => {
      const outcome = await this.#checker.run(
        () => this.#createJob(),
        () => this.#scheduleCheck(0),
      );
      if (outcome) this.#finishCheck(outcome);
    }, delay);
  }

  #finishCheck(outcome: Outcome | undefined): void {
    clearTimeout(this.#progressTimer);
    const pending = this.#pending;
    this.#pending = undefined;
    this.#outcome = outcome;
    this.#isOutcomeStale = false;
    pending?.resolve(this.result);
    if (outcome && "check" in outcome) this.#dismissals.removeExpired(outcome.record, outcome.check.matches);
    this.#render();
    if (!outcome) return;
    if ("check" in outcome) this.#emitEvent("samepatient-result", outcome.check);
    else if (this.#emitEvent("samepatient-error", outcome.error))
      console.error(`samepatient: ${outcome.error.message}`);
  }

  #createChoice(match: RosterMatch): Choice {
    const record = this.#outcome && "record" in this.#outcome ? this.#outcome.record : {};
    return { id: match.id, source: match.source, match, record };
  }

  #dismiss(match: RosterMatch): void {
    const choice = this.#createChoice(match);
    this.#dismissals.add(match, choice.record as FormRecord);
    this.#render();
    if (this.result?.more) this.#scheduleCheck(0);
    this.#emitEvent("samepatient-dismiss", choice);
  }

  #restoreDismissed(): void {
    this.#dismissals.clear();
    this.#render();
  }

  #render(): void {
    const result = this.#isOutcomeStale ? null : this.result;
    const all = result?.matches ?? [];
    const kept = all.filter((match) => !this.#dismissals.has(match));
    this.#view.render({
      state: this.state,
      matches: kept.slice(0, this.#getLimit()),
      more: Boolean(result?.more) || kept.length > this.#getLimit(),
      dismissed: all.length - kept.length,
      wording: this.#wording,
    });
  }

  #emitEvent<Name extends keyof SamePatientEventMap>(name: Name, detail: SamePatientEventMap[Name]["detail"]): boolean {
    return this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true, cancelable: true }));
  }
}
