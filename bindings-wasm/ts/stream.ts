// The public `dedupe`, `link` and `train`: the batch jobs, with streams as input, progress and cancellation.

import { checkOptionsObject } from "./convert.js";
import * as batch from "./dedupe.js";
import { SamePatientError } from "./error.js";
import { decodeText, parseTable } from "./files.js";
import { type PatientRecord, type ReadSettings, toRows } from "./input.js";
import { type ProgressOptions, runWithProgress } from "./progress.js";
import type { DedupeResult, LinkResult, SourcesResult } from "./result.js";

/** A Node stream, a ReadableStream or another async iterable: of records, or of the UTF-8 of a CSV or JSON Lines file. */
export type RecordStream<Row> = AsyncIterable<Row> | AsyncIterable<Uint8Array | string>;

type Input<Row> = Iterable<Row> | RecordStream<Row>;

const ROWS_PER_REPORT = 5000;

function isStream<Row>(input: Input<Row>): input is RecordStream<Row> {
  return typeof input === "object" && input !== null && Symbol.asyncIterator in input;
}

/** Consumes a stream. An abort ends it at once, even while it waits for data, and closes it. */
async function collectRows<Row>(
  input: Input<Row>,
  settings: Pick<ReadSettings, "columns" | "extra">,
  { signal, onProgress }: ProgressOptions,
): Promise<readonly Row[]> {
  if (!isStream(input)) return toRows(input);
  const rows: Row[] = [];
  const chunks: BlobPart[] = [];
  const consume = async () => {
    for await (const item of input) {
      signal?.throwIfAborted();
      if (typeof item === "string" || item instanceof Uint8Array) chunks.push(item as BlobPart);
      else if (rows.push(item) % ROWS_PER_REPORT === 0)
        onProgress?.({ stage: "receiving", fraction: 0, rows: rows.length });
    }
  };
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const abort = () => {
    reject(signal?.reason);
    (input as { destroy?(): void }).destroy?.();
  };
  signal?.addEventListener("abort", abort);
  try {
    if (signal?.aborted) abort();
    await Promise.race([aborted, consume()]);
  } finally {
    signal?.removeEventListener("abort", abort);
  }
  if (!chunks.length) return rows;
  if (rows.length) throw new SamePatientError("invalid_input", "A stream must yield either records or text, not both.");
  return parseTable(decodeText(await new Blob(chunks).arrayBuffer()), settings).records as Row[];
}

/**
 * Calls `job` with the rows of `inputs`: at once if none is a stream, else in a promise. `getColumns` returns the column
 * map of the input at an index.
 */
function runJob<Options extends Pick<ReadSettings, "extra">, Result>(
  inputs: Input<object>[],
  options: (Options & ProgressOptions) | undefined,
  getColumns: (options: Options, index: number) => ReadSettings["columns"],
  job: (tables: (readonly object[])[], options: Options) => Result,
): Result | Promise<Result> {
  const { signal, onProgress, ...rest } = checkOptionsObject(options);
  const jobOptions = rest as Options;
  const run = (tables: (readonly object[])[]) => {
    const rowCount = tables.reduce((sum, rows) => sum + rows.length, 0);
    return runWithProgress({ signal, onProgress }, rowCount, () => job(tables, jobOptions));
  };
  if (!inputs.some(isStream)) return run((inputs as Iterable<object>[]).map((input) => toRows(input)));
  const collect = (input: Input<object>, index: number) =>
    collectRows(input, { columns: getColumns(jobOptions, index), extra: jobOptions.extra }, { signal, onProgress });
  return Promise.all(inputs.map(collect)).then(run);
}

/**
 * Finds the records that are one patient. For a stream it returns a promise. The matching runs on the calling thread:
 * in a page, call it from a worker.
 */
export function dedupe<Row extends PatientRecord, Column extends string = "patient_id">(
  records: Iterable<Row>,
  options?: batch.DedupeOptions<Column> & ProgressOptions,
): DedupeResult<Row, Column>;
export function dedupe<Row extends PatientRecord = Record<string, unknown>, Column extends string = "patient_id">(
  records: RecordStream<Row>,
  options?: batch.DedupeOptions<Column> & ProgressOptions,
): Promise<DedupeResult<Row, Column>>;
/** Finds the records of several sources that are one patient. The sources' keys may differ. */
export function dedupe<Row extends PatientRecord = PatientRecord, Column extends string = "patient_id">(
  sources: Readonly<Record<string, Iterable<Row>>>,
  options?: batch.SourcesOptions<Column> & ProgressOptions,
): SourcesResult<Row, Column>;
export function dedupe<Row extends PatientRecord = PatientRecord, Column extends string = "patient_id">(
  sources: Readonly<Record<string, Input<Row>>>,
  options?: batch.SourcesOptions<Column> & ProgressOptions,
): Promise<SourcesResult<Row, Column>>;
export function dedupe(input: unknown, options?: object): unknown {
  if (!batch.isSourceMap(input)) {
    return runJob(
      [input as Input<object>],
      options as batch.DedupeOptions,
      ({ columns }) => columns,
      ([rows = []], settings) => batch.dedupe(rows, settings),
    );
  }
  const names = Object.keys(input);
  return runJob(
    Object.values(input),
    options as batch.SourcesOptions,
    ({ columns }, index) => columns?.[names[index] ?? ""],
    (tables, settings) =>
      batch.dedupe(Object.fromEntries(tables.map((rows, index) => [names[index], rows])) as typeof input, settings),
  );
}

/** Finds the records of two tables that are one patient. If either is a stream, it returns a promise. */
export function link<Left extends PatientRecord, Right extends PatientRecord, Column extends string = "patient_id">(
  left: Iterable<Left>,
  right: Iterable<Right>,
  options?: batch.LinkOptions<Column> & ProgressOptions,
): LinkResult<Left, Right, Column>;
export function link<
  Left extends PatientRecord = Record<string, unknown>,
  Right extends PatientRecord = Record<string, unknown>,
  Column extends string = "patient_id",
>(
  left: Input<Left>,
  right: Input<Right>,
  options?: batch.LinkOptions<Column> & ProgressOptions,
): Promise<LinkResult<Left, Right, Column>>;
export function link(
  left: Input<object>,
  right: Input<object>,
  options?: batch.LinkOptions<string> & ProgressOptions,
): unknown {
  return runJob(
    [left, right],
    options,
    ({ columns, right_columns }, index) => (index && right_columns) || columns,
    ([leftRows = [], rightRows = []], settings) => batch.link(leftRows, rightRows, settings),
  );
}

/** Learns a model from a table, from labelled pairs in it, or from both. For a stream it returns a promise. */
export function train(
  records: Iterable<PatientRecord>,
  options?: batch.TrainOptions & ProgressOptions,
): batch.TrainedModel;
export function train(
  records: RecordStream<PatientRecord>,
  options?: batch.TrainOptions & ProgressOptions,
): Promise<batch.TrainedModel>;
export function train(records: Input<object>, options?: batch.TrainOptions & ProgressOptions): unknown {
  return runJob(
    [records],
    options,
    ({ columns }) => columns,
    ([rows = []], settings) => batch.train(rows, settings),
  );
}
