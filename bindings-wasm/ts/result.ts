import { toPlainRecord } from "./cells.js";
import { checkInteger } from "./convert.js";
import { getEngine } from "./engine.js";
import { SamePatientError } from "./error.js";
import type { DedupeHandle } from "./generated/glue.js";
import type {
  Grade,
  IdChange,
  Match,
  QualityEstimate,
  Summary,
  SurvivorshipPolicy,
  TrainingReport,
} from "./generated/types.js";
import { GRADES } from "./grades.js";
import { Handle } from "./handle.js";
import type { TextRecord } from "./input.js";
import { Model } from "./model.js";
import { type ReadColumn, type RowId, type RowPair, type Sides, Table } from "./table.js";

interface PairKeys {
  left: RowId;
  right: RowId;
  /** The rows' indexes in their tables. The rows of several sources are numbered through the tables in order. */
  left_row: number;
  right_row: number;
  /** For several sources, each row's. */
  left_source?: string | undefined;
  right_source?: string | undefined;
}

/** Two rows that were linked, or that need review. */
export interface Pair extends PairKeys {
  weight: number;
  score: number;
  grade: Grade;
  method: string;
  reason: string;
}

/** A pair with each field's comparison level and bits, which sum to its weight. */
export type ScoredPair = Pair & { linked: boolean } & Record<`${string}_level`, string | null> &
  Record<`${string}_bits`, number>;

/** A pair to label. Add `same`, and pass the sample to `evaluate`. */
export interface SampledPair extends PairKeys {
  score: number;
  stratum: string;
  stratum_pairs: number;
  total_pairs: number;
}

/** One patient as a graph, whose edges are its links and its other certain pairs. */
export type ClusterMetrics = {
  patient_id: string;
  size: number;
  /** The share of its pairs that are edges. */
  density: number;
  /** The lowest score and weight of its links; null for a single row. */
  weakest_link: number | null;
  weakest_link_weight: number | null;
  /** The number of edges whose removal would split it. */
  bridges: number;
} & Record<`distinct_${string}`, number>;

/** One patient's best value for each column that was read. */
export interface GoldenPatient<Row> {
  patient_id: string;
  /** How many records the patient has. */
  size: number;
  values: Partial<Row>;
  /** The row that each value came from. */
  from_row: Partial<Record<keyof Row, number>>;
}

type GoldenRows = [firstRows: number[], sizes: number[], columns: [name: string, rows: (number | null)[]][]];
type WithId<Row, Column extends string> = Row & Record<Column, string>;
type EncodedPairs = [numbers: Float64Array, strings: string[]];
type FieldColumn = [field: string, labels: string[], levels: (number | null)[], bits: number[]];
type MetricsTuple = [row: number, size: number, density: number, [number, number] | null, bridges: number, number[]];
const NUMBERS_PER_PAIR = 7;

/** @internal */
export interface OutputOptions {
  outputColumn: string;
  previousIds: string | undefined;
}

/** What `dedupe` and `link` have in common. */
export abstract class BatchResult {
  /** Each row's patient id, which only `previousIds` makes last. After `link`: the left table's rows, then the right's. */
  readonly patient_ids: readonly string[];
  /** Enough links to span each patient. */
  readonly links: Pair[];
  /** One pair of rows for each pair of patients in doubt, best first. */
  readonly review: Pair[];
  /** One pair of rows for each `mustLink` group that looks like two people. */
  readonly mustLinkConflicts: Pair[];
  /** With `previousIds`, the ids that merged, split or are new. */
  readonly idChanges: IdChange[];
  /** Counts, data quality and blocking figures. */
  readonly summary: Summary;
  /** What training learned, or null when a model was given. */
  readonly training: TrainingReport | null;
  /** The model that was used. */
  readonly model: Model;
  readonly #handle: Handle<DedupeHandle>;
  readonly #sides: Sides<unknown>;
  readonly #output: OutputOptions;

  /** @internal */
  constructor(job: DedupeHandle, sides: Sides<unknown>, output: OutputOptions) {
    this.#handle = new Handle("result", job);
    this.#sides = sides;
    this.#output = output;
    this.patient_ids = job.patientIds().split("\0").slice(0, -1);
    this.links = this.#decodePairs(job.links());
    this.review = this.#decodePairs(job.review());
    this.mustLinkConflicts = this.#decodePairs(job.mustLinkConflicts());
    this.idChanges = job.idChanges();
    this.summary = job.summary();
    this.training = job.training();
    this.model = Model.wrap(job.model());
  }

  /** @internal */
  get handle(): Handle<DedupeHandle> {
    return this.#handle;
  }

  /** @internal */
  get sides(): Sides<unknown> {
    return this.#sides;
  }

  /** The evidence for any two rows. */
  explain(pair: RowPair): Match;
  explain(left: RowId, right: RowId): Match;
  explain(left: RowPair | RowId, right: RowId = ""): Match {
    return this.#handle.get().explain(...this.#sides.findRows(typeof left === "object" ? left : { left, right }));
  }

  /** Every scored pair at or above `minScore`, best first. By default, those graded `possible` or higher. */
  getPairs(minScore?: number): ScoredPair[] {
    const [pairs, fields] = this.#handle.get().getPairs(minScore) as [EncodedPairs, FieldColumn[]];
    return this.#decodePairs(pairs).map((pair, index) => {
      const evidence = fields.flatMap(([field, labels, levels, bits]) => [
        [`${field}_level`, labels[levels[index] ?? -1] ?? null],
        [`${field}_bits`, bits[index]],
      ]);
      const linked = this.patient_ids[pair.left_row] === this.patient_ids[this.#sides.rightStart + pair.right_row];
      return { ...pair, linked, ...Object.fromEntries(evidence) };
    });
  }

  /** Each patient's size, density, weakest link, bridges and distinct values, the most doubtful first. */
  getClusterMetrics(): ClusterMetrics[] {
    const [attributes, metrics]: [string[], MetricsTuple[]] = this.#handle.get().getClusterMetrics();
    return metrics.map(
      ([row, size, density, weakest, bridges, counts]) =>
        ({
          patient_id: this.patient_ids[row],
          size,
          density,
          weakest_link: weakest?.[0] ?? null,
          weakest_link_weight: weakest?.[1] ?? null,
          bridges,
          ...Object.fromEntries(attributes.map((attribute, index) => [`distinct_${attribute}`, counts[index]])),
        }) as ClusterMetrics,
    );
  }

  /** Estimates precision and recall over pairs of rows, without labels. */
  estimateQuality(): QualityEstimate {
    return this.#handle.get().estimateQuality();
  }

  /** Draws a stratified sample of `n` pairs, at least 12. Another `seed` draws another sample. */
  samplePairs(n: number, { seed = 0 }: { seed?: number } = {}): SampledPair[] {
    type Drawn = Omit<SampledPair, keyof PairKeys> & { left: number; right: number };
    const pairs: Drawn[] = this.#handle.get().samplePairs(checkInteger(n, "n"), checkInteger(seed, "seed"));
    return pairs.map((pair) => ({ ...pair, ...this.#identifyRows(pair.left, pair.right) }));
  }

  /** Releases the memory that the methods and `evaluate` need, without waiting for garbage collection. */
  free(): void {
    this.#handle.free();
  }

  [Symbol.dispose](): void {
    this.free();
  }

  /** @internal */
  protected addIds<Row>({ rows }: Table<unknown>, start: number): Row[] {
    const field = this.#output.outputColumn;
    if (field !== this.#output.previousIds && rows.some((row) => Object.hasOwn(row as object, field))) {
      const message = `The records already have \`${field}\`. Name another key in \`output_column\`.`;
      throw new SamePatientError("conflict", message, { field });
    }
    return rows.map((row, index) => ({
      ...(toPlainRecord(row as object) as Row),
      [field]: this.patient_ids[start + index],
    }));
  }

  /** @internal */
  protected buildGoldenRecords<Row>(
    table: Pick<Table<Row>, "rows" | "settings">,
    policy: SurvivorshipPolicy,
  ): GoldenPatient<Row>[] {
    const { rows, settings } = table as Table<Record<string, unknown>>;
    const [firstRows, sizes, columns]: GoldenRows = Table.read(rows, settings, this.model, (frame) =>
      frame.golden(this.handle.get(), policy),
    );
    return firstRows.map((first, patient) => {
      const origins = columns.flatMap(([name, chosen]) => {
        const row = chosen[patient] ?? -1;
        // A birth date that came in three columns is named "year + month + day".
        const keys = name in (rows[row] ?? {}) ? [name] : name.split(" + ");
        return row < 0 ? [] : keys.map((key) => [key, row] as const);
      });
      return {
        patient_id: this.patient_ids[first],
        size: sizes[patient],
        values: Object.fromEntries(origins.map(([key, row]) => [key, rows[row]?.[key]])),
        from_row: Object.fromEntries(origins),
      } as GoldenPatient<Row>;
    });
  }

  #decodePairs([numbers, strings]: EncodedPairs): Pair[] {
    return Array.from({ length: numbers.length / NUMBERS_PER_PAIR }, (_, index) => {
      const getNumber = (offset: number) => numbers[index * NUMBERS_PER_PAIR + offset] as number;
      return Object.assign(this.#identifyRows(getNumber(0), getNumber(1)), {
        weight: getNumber(2),
        score: getNumber(3),
        grade: GRADES[getNumber(4)] as Grade,
        method: strings[getNumber(5)] as string,
        reason: strings[getNumber(6)] as string,
      });
    });
  }

  #identifyRows(left_row: number, end: number): PairKeys {
    const { left, right, rightStart } = this.#sides;
    const right_row = end - rightStart;
    const keys = { left: left.getId(left_row), right: right.getId(right_row), left_row, right_row };
    if (!(this instanceof SourcesResult)) return keys;
    return { ...keys, left_source: left.getSource(left_row), right_source: right.getSource(right_row) };
  }

  /** Logging a result shows counts, never patients. */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    const { rows, patients, reviews } = this.summary;
    return `${this.constructor.name} { rows: ${rows}, patients: ${patients}, reviews: ${reviews} }`;
  }
}

/** The patients of one table. */
export class DedupeResult<Row, Column extends string = "patient_id"> extends BatchResult {
  #records: WithId<Row, Column>[] | undefined;
  #patients: GoldenPatient<Row>[] | undefined;

  /** Copies of the input, in its order, each with its patient id. */
  get records(): WithId<Row, Column>[] {
    this.#records ??= this.addIds(this.sides.left, 0);
    return this.#records;
  }

  /** One golden record for each patient, by the default survivorship rules. */
  get patients(): GoldenPatient<Row>[] {
    this.#patients ??= this.goldenRecords();
    return this.#patients;
  }

  /** One golden record for each patient, by these rules. */
  goldenRecords(policy: SurvivorshipPolicy = {}): GoldenPatient<Row>[] {
    return this.buildGoldenRecords(this.sides.left as Table<Row>, policy);
  }

  /** Which column was read as which field. */
  get columns(): ReadColumn[] {
    return this.sides.left.columns;
  }
}

/** The patients of two tables. */
export class LinkResult<Left, Right, Column extends string = "patient_id"> extends BatchResult {
  #left: WithId<Left, Column>[] | undefined;
  #right: WithId<Right, Column>[] | undefined;

  /** Copies of the left table's records, each with its patient id. */
  get left(): WithId<Left, Column>[] {
    this.#left ??= this.addIds(this.sides.left, 0);
    return this.#left;
  }

  /** Copies of the right table's records, each with its patient id. */
  get right(): WithId<Right, Column>[] {
    this.#right ??= this.addIds(this.sides.right, this.sides.rightStart);
    return this.#right;
  }
}

/** The patients of several sources. */
export class SourcesResult<Row, Column extends string = "patient_id"> extends BatchResult {
  readonly #tables: ReadonlyMap<string, Table<Row>>;
  #records: Record<string, WithId<Row, Column>[]> | undefined;
  #patients: GoldenPatient<TextRecord>[] | undefined;

  /** @internal */
  constructor(job: DedupeHandle, sides: Sides<unknown>, output: OutputOptions, tables: Map<string, Table<Row>>) {
    super(job, sides, output);
    this.#tables = tables;
  }

  /** Copies of each source's records, each with its patient id. */
  get records(): Record<string, WithId<Row, Column>[]> {
    let end = 0;
    this.#records ??= Object.fromEntries(
      Array.from(this.#tables, ([name, table]) => {
        end += table.rows.length;
        return [name, this.addIds<WithId<Row, Column>>(table, end - table.rows.length)];
      }),
    );
    return this.#records;
  }

  /** One golden record for each patient, by the default survivorship rules. */
  get patients(): GoldenPatient<TextRecord>[] {
    this.#patients ??= this.goldenRecords();
    return this.#patients;
  }

  /** One golden record for each patient, by these rules. Its keys are field names, since the sources' keys differ. */
  goldenRecords(policy: SurvivorshipPolicy = {}): GoldenPatient<TextRecord>[] {
    const input = new (getEngine().JobInput)();
    try {
      for (const [name, { rows, settings }] of this.#tables) {
        Table.read(rows, settings, this.model, (frame) => input.addTable(frame, name));
      }
      return this.buildGoldenRecords<TextRecord>({ rows: input.getRecords(), settings: {} }, policy);
    } finally {
      input.free();
    }
  }
}
