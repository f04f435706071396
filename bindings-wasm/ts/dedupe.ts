import { checkOptionsObject } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { DedupeHandle, JobInput } from "./generated/glue.js";
import type { Pin, ThresholdOptions, TrainingReport } from "./generated/types.js";
import type { PatientRecord, ReadSettings } from "./input.js";
import { cloneModelHandle, Model } from "./model.js";
import { type BatchResult, DedupeResult, LinkResult, type OutputOptions, SourcesResult } from "./result.js";
import { type Label, Sides, Table } from "./table.js";

export interface DedupeOptions<Column extends string = "patient_id"> extends ReadSettings {
  /** The model to use as it is. Without one, a model is learned from the table. */
  model?: Model | null | undefined;
  /** The minimum scores for a link and for review, instead of the model's. */
  thresholds?: ThresholdOptions | undefined;
  /** A key such as a member id. Rows with an equal value are one patient. */
  mustLink?: string | undefined;
  /** The key of an earlier run's patient ids, which are kept wherever the patient persists. */
  previousIds?: string | undefined;
  /** The same as `mustLink`, spelled like the other options. */
  must_link?: string | undefined;
  /** The same as `previousIds`, spelled like the other options. */
  previous_ids?: string | undefined;
  /** Reviewers' decisions, which bind the result. */
  decisions?: Iterable<Label> | undefined;
  /** The key that gets the patient id in `records`. Only `previousIds` may be overwritten. */
  output_column?: Column | undefined;
}

export interface LinkOptions<Column extends string = "patient_id"> extends DedupeOptions<Column> {
  /** At most one row from each table in a patient. */
  one_to_one?: boolean | undefined;
  /** Overrides `columns` for the right table. */
  right_columns?: ReadSettings["columns"];
  /** Overrides `date_order` for the right table. */
  right_date_order?: ReadSettings["date_order"];
  /** Overrides `name_order` for the right table. */
  right_name_order?: ReadSettings["name_order"];
  /** Overrides `date_epoch` for the right table. */
  right_date_epoch?: ReadSettings["date_epoch"];
}

export interface SourcesOptions<Column extends string = "patient_id"> extends Omit<DedupeOptions<Column>, "columns"> {
  /** For each source, the keys that hold a field, where their names do not say. */
  columns?: Readonly<Record<string, ReadSettings["columns"]>> | undefined;
}

export interface TrainOptions extends ReadSettings {
  /** The model to start from, instead of the default. */
  model?: Model | null | undefined;
  /** Pairs whose truth is known. */
  labels?: Iterable<Label> | undefined;
  /** Learn from the labels alone. */
  labels_only?: boolean | undefined;
  /** Rates that training must keep. */
  pins?: readonly Pin[] | undefined;
}

/** A model, with what its training learned and what stayed at the default. */
export type TrainedModel = Model & { readonly report: TrainingReport };

function parseFlag(value: unknown, field: string): boolean {
  if (value === undefined || typeof value === "boolean") return value ?? false;
  throw new SamePatientError("invalid_input", `\`${field}\` takes true or false.`, { field });
}

/** The tables of one job in the engine's memory, and the options that `dedupe` and `link` share. */
class Job {
  readonly #input: JobInput;
  readonly #options: DedupeOptions<string>;
  readonly #mustLink: string | undefined;
  readonly settings: ReadSettings;
  readonly output: OutputOptions;

  private constructor(options: DedupeOptions<string>) {
    const { model, decisions, thresholds, output_column, mustLink, must_link, previousIds, previous_ids, ...settings } =
      options;
    this.#options = { model, decisions, thresholds };
    this.#mustLink = mustLink ?? must_link;
    this.settings = settings;
    this.output = { outputColumn: output_column ?? "patient_id", previousIds: previousIds ?? previous_ids };
    this.#input = new (getEngine().JobInput)();
  }

  static open<Result>(options: DedupeOptions<string>, work: (job: Job) => Result): Result {
    const job = new Job(options);
    try {
      return work(job);
    } finally {
      job.#input.free();
    }
  }

  /** `previousIds` is not read as a field, and `mustLink` is not read as the row id. */
  addTable<Row>(records: Iterable<Row>, settings: ReadSettings, source?: string): Table<Row> {
    return Table.read(records, settings, this.#options.model, (frame, table) => {
      const excluded = table.columns.find(
        ({ name, field }) => name === this.output.previousIds || (name === this.#mustLink && field === "id"),
      );
      if (excluded === undefined) {
        this.#input.addTable(frame, source);
        return table;
      }
      const others = table.columns.filter((column) => column.field === excluded.field && column !== excluded);
      const columns = { ...settings.columns, [excluded.field]: others.map((column) => column.name) };
      return this.addTable(table.rows, { ...settings, columns }, source);
    });
  }

  run(sides: Sides<unknown>, oneToOne?: boolean): DedupeHandle {
    const keys = [this.#mustLink, this.output.previousIds].filter((key) => key !== undefined);
    if (keys.length > 0) {
      const rows = sides.left === sides.right ? sides.left.rows : sides.left.rows.concat(sides.right.rows);
      const field = keys.find((key) => rows.length > 0 && !rows.some((row) => key in (row as object)));
      if (field !== undefined)
        throw new SamePatientError("missing_column", `The records have no key \`${field}\`.`, { field });
      this.#input.setColumns(rows, this.#mustLink, this.output.previousIds);
    }
    const { model, decisions, thresholds } = this.#options;
    return this.#input.run(oneToOne, sides.encode(decisions), thresholds ?? {}, cloneModelHandle(model));
  }
}

/** @internal */
export function isSourceMap(input: unknown): input is Record<string, Iterable<PatientRecord>> {
  if (typeof input !== "object" || input === null || Symbol.iterator in input || Symbol.asyncIterator in input)
    return false;
  const tables = Object.values(input);
  return (
    tables.length > 0 &&
    tables.every(
      (table) =>
        typeof table === "object" && [Symbol.iterator, Symbol.asyncIterator].some((key) => key in Object(table)),
    )
  );
}

/** Finds the records that are one patient. It runs on the calling thread: in a page, call it from a worker. */
export function dedupe<Row extends PatientRecord, Column extends string = "patient_id">(
  records: Iterable<Row>,
  options?: DedupeOptions<Column>,
): DedupeResult<Row, Column>;
/** Finds the records of several sources that are one patient. The sources' keys may differ. */
export function dedupe<Row extends PatientRecord = PatientRecord, Column extends string = "patient_id">(
  sources: Readonly<Record<string, Iterable<Row>>>,
  options?: SourcesOptions<Column>,
): SourcesResult<Row, Column>;
export function dedupe(input: unknown, options?: DedupeOptions<string> | SourcesOptions<string>): BatchResult {
  return Job.open(checkOptionsObject(options) as DedupeOptions<string>, (job) => {
    if (!isSourceMap(input)) {
      const sides = new Sides(job.addTable(input as Iterable<PatientRecord>, job.settings));
      return new DedupeResult(job.run(sides), sides, job.output);
    }
    const columns = (job.settings.columns ?? {}) as NonNullable<SourcesOptions["columns"]>;
    if (Object.keys(columns).some((name) => !Object.hasOwn(input, name))) {
      const message = "With several sources, `columns` maps each source's name to its own columns.";
      throw new SamePatientError("invalid_input", message, { field: "columns" });
    }
    const tables = new Map<string, Table<PatientRecord>>();
    for (const [name, records] of Object.entries(input)) {
      tables.set(name, job.addTable(records, { ...job.settings, columns: columns[name] }, name));
    }
    const sides = new Sides(Table.concatenate(tables));
    return new SourcesResult(job.run(sides), sides, job.output, tables);
  });
}

/** Finds the records of two tables that are one patient. */
export function link<Left extends PatientRecord, Right extends PatientRecord, Column extends string = "patient_id">(
  left: Iterable<Left>,
  right: Iterable<Right>,
  options?: LinkOptions<Column>,
): LinkResult<Left, Right, Column> {
  const { one_to_one, right_columns, right_date_order, right_name_order, right_date_epoch, ...shared } =
    checkOptionsObject(options);
  return Job.open(shared, (job) => {
    const { settings } = job;
    const rightSettings = {
      ...settings,
      columns: right_columns ?? settings.columns,
      date_order: right_date_order ?? settings.date_order,
      name_order: right_name_order ?? settings.name_order,
      date_epoch: right_date_epoch ?? settings.date_epoch,
    };
    const sides = new Sides(job.addTable(left, settings), job.addTable(right, rightSettings));
    return new LinkResult(job.run(sides, parseFlag(one_to_one, "one_to_one")), sides, job.output);
  });
}

/** Learns a model from a table, from labelled pairs in it, or from both. */
export function train(records: Iterable<PatientRecord>, options?: TrainOptions): TrainedModel {
  const { model, labels, labels_only, pins = [], ...settings } = checkOptionsObject(options);
  return Table.read(records, settings, model, (frame, table) => {
    const encoded = new Sides(table).encode(labels);
    const [handle, report] = frame.train(encoded, parseFlag(labels_only, "labels_only"), pins, cloneModelHandle(model));
    return Object.assign(Model.wrap(handle), { report });
  });
}
