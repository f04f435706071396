// The `dedupe` and `link` commands.

import { existsSync } from "node:fs";
import { parse } from "node:path";
import { dedupe, link } from "../dedupe.js";
import type { FileTable } from "../files.js";
import type { QualityEstimate, ThresholdOptions } from "../generated/types.js";
import type { BatchResult } from "../result.js";
import { type Command, formatTable, getReadSettings, type Options, READ_OPTIONS, UsageError } from "./command.js";
import { checkOutputs, loadModel, type OutputTable, readTable, writeFile, writeTable } from "./io.js";
import {
  createPairsTable,
  createPatientsTable,
  createReviewTable,
  createStackedTable,
  parseDecisions,
  toTable,
} from "./tables.js";

/** For each output option: its key in the `written` object of `--json`, and the function that builds its table. */
type Outputs = Record<string, [key: string, createTable: () => OutputTable]>;

const SHARED_OPTIONS = {
  review: { value: "FILE", help: "the pairs that need a person, with an empty decision column" },
  pairs: { value: "FILE", help: "every scored pair, with each field's level and bits" },
  "min-score": { value: "SCORE", help: "for --pairs (default: the review threshold)" },
  "cluster-metrics": { value: "FILE", help: "each patient's metrics, most doubtful first" },
  sample: { value: "FILE", help: "a stratified sample of pairs to label" },
  "sample-size": { value: "N", help: "for --sample (default: 200)" },
  conflicts: { value: "FILE", help: "the --must-link groups that look like two people" },
  "id-changes": { value: "FILE", help: "the ids that merged, split or are new" },
  "save-model": { value: "FILE", help: "the model that was used, as JSON" },
  "estimate-quality": { help: "also print estimated precision and recall" },
  "output-column": { value: "NAME", help: "the new column (default: patient_id, or samepatient_id if that is taken)" },
  thresholds: { value: "link=SCORE,review=SCORE", help: "the minimum scores, instead of the model's" },
  "must-link": { value: "NAME", help: "rows with an equal value in this column are one patient" },
  "previous-ids": { value: "NAME", help: "keep the earlier run's patient ids in this column" },
  decisions: { value: "FILE", help: "a filled-in review file, whose decisions bind this run; repeat for more" },
  ...READ_OPTIONS,
};

const SHARED_TABLE_FLAGS = ["review", "pairs", "cluster-metrics", "sample", "conflicts", "id-changes"];
const REQUIRED_FLAGS = { "min-score": "pairs", conflicts: "must-link", "id-changes": "previous-ids" };
const ID_COLUMNS = ["patient_id", "samepatient_id"] as const;
const DEFAULT_SAMPLE_SIZE = 200;

/** Rejects, before the matching starts, whatever would otherwise fail after it. */
function checkOptions(options: Options, inputPaths: string[], outputFlags: string[]): void {
  for (const [flag, requiredFlag] of Object.entries(REQUIRED_FLAGS)) {
    if (options.get(flag) && !options.get(requiredFlag)) throw new UsageError(`--${flag} needs --${requiredFlag}.`);
  }
  for (const flag of ["min-score", "sample-size"]) parseNumber(options.get(flag), flag);
  const getPaths = (flags: string[]) => flags.flatMap((flag) => options.get(flag) ?? []);
  const otherInputs = [...options.getAll("decisions"), ...getPaths(["model"])];
  checkOutputs(getPaths([...outputFlags, ...SHARED_TABLE_FLAGS]), getPaths(["save-model"]), [
    ...inputPaths,
    ...otherInputs,
  ]);
  for (const path of getPaths(["review", "sample"])) {
    if (existsSync(path) && readDecisions(path).length) {
      throw new UsageError(`Cannot write ${path}. It holds decisions, which would be lost. Choose another name.`);
    }
  }
}

function parseNumber(text: string | undefined, flag: string): number | undefined {
  if (text === undefined) return undefined;
  if (!text.trim() || !Number.isFinite(Number(text))) throw new UsageError(`--${flag} takes a number.`);
  return Number(text);
}

/** Parses named values, or bare ones in the order link, review. */
function parseThresholds(text: string | undefined): ThresholdOptions | undefined {
  const entries = text?.split(",").map((item, index) => {
    const [value, name = ["link", "review"][index] ?? ""] = item
      .split("=")
      .map((part) => part.trim())
      .toReversed();
    return [name, name === "unit" ? value : parseNumber(value, "thresholds")];
  });
  return entries && Object.fromEntries(entries);
}

function readDecisions(path: string) {
  return parseDecisions(readTable(path, { extra: ["decision", "left", "right"] }));
}

function getJobOptions(options: Options, tables: FileTable[]) {
  const isTaken = tables.some(({ names }) => names.some((name) => name.toLowerCase() === "patient_id"));
  const previousIds = options.get("previous-ids");
  const { encoding: _, ...settings } = getReadSettings(options);
  return {
    ...settings,
    model: loadModel(options.get("model")),
    decisions: options.getAll("decisions").flatMap(readDecisions),
    output_column:
      options.get("output-column") ?? ID_COLUMNS.find((name) => name === previousIds) ?? ID_COLUMNS[isTaken ? 1 : 0],
    thresholds: parseThresholds(options.get("thresholds")),
    mustLink: options.get("must-link"),
    previousIds,
  };
}

function formatSummary({ summary }: BatchResult, tables: FileTable[]): string {
  const formatCount = (count: number) => count.toLocaleString("en");
  const counts = {
    Rows: summary.rows,
    Patients: summary.patients,
    Duplicates: summary.duplicates,
    "Reviews waiting": summary.reviews,
  };
  const quality = summary.quality.map(({ column, field, missing, invalid, placeholder }) => [
    column,
    field,
    ...[missing, invalid, placeholder].map((count) => (count ? formatCount(count) : "-")),
  ]);
  return [
    formatTable(
      Object.entries(counts).map(([name, count]) => [name, formatCount(count)]),
      1,
    ),
    formatTable([["Column", "Read as", "Missing", "Invalid", "Placeholder"], ...quality], 2),
    ...tables.filter(({ notes }) => notes.length).map(({ notes }) => `Skipped: ${notes.join("; ")}`),
  ].join("\n\n");
}

function formatQuality(quality: QualityEstimate): string {
  const formatRate = (name: "precision" | "recall") =>
    `Estimated ${name}: ${quality[name].toFixed(4)} (${quality[`${name}_interval`].map((rate) => rate.toFixed(4)).join(" to ")})`;
  return [formatRate("precision"), formatRate("recall"), ...quality.limitations].join("\n");
}

/** Each file's stem, or its whole path if stems repeat. */
function getSourceNames(paths: string[]): string[] {
  const names = [paths.map((path) => parse(path).name), paths].find((it) => new Set(it).size === paths.length);
  if (!names) throw new UsageError("An input file is given twice.");
  return names;
}

/** Writes the requested outputs, and returns the command's result. */
function finishJob(options: Options, result: BatchResult, tables: FileTable[], outputColumn: string, outputs: Outputs) {
  const written: Record<string, string> = {};
  const getNumber = (flag: string) => parseNumber(options.get(flag), flag);
  const allOutputs: Outputs = {
    ...outputs,
    review: ["review", () => createReviewTable(result, result.review)],
    sample: [
      "sample",
      () => createReviewTable(result, result.samplePairs(getNumber("sample-size") ?? DEFAULT_SAMPLE_SIZE)),
    ],
    pairs: ["pairs", () => createPairsTable(result, result.getPairs(getNumber("min-score")))],
    "cluster-metrics": ["cluster_metrics", () => toTable(result.getClusterMetrics(), ["patient_id"])],
    conflicts: ["conflicts", () => createPairsTable(result, result.mustLinkConflicts)],
    "id-changes": ["id_changes", () => toTable(result.idChanges, ["change", "previous_id", "patient_id", "rows"])],
  };
  for (const [flag, [key, createTable]] of Object.entries(allOutputs)) {
    const path = options.get(flag);
    if (path === undefined) continue;
    writeTable(path, createTable());
    written[key] = path;
  }
  const modelPath = options.get("save-model");
  if (modelPath !== undefined) {
    writeFile(modelPath, [result.model.toJson()]);
    written.model = modelPath;
  }
  const lines = Object.values(written).map((path) => `Wrote ${path}.`);
  const quality = options.get("estimate-quality") ? result.estimateQuality() : undefined;
  const sections = [
    formatSummary(result, tables),
    quality && formatQuality(quality),
    lines.join("\n") || "Nothing was written. Add --out FILE to save the result.",
  ];
  return {
    text: sections.filter(Boolean).join("\n\n"),
    data: { ...result.summary, quality_estimate: quality, output_column: outputColumn, written },
  };
}

export const DEDUPE: Command = {
  name: "dedupe",
  summary: "Find the records that are the same patient. Several files are several sources.",
  positionals: ["FILE..."],
  options: {
    out: { value: "FILE", help: "the input with a patient id on each row" },
    links: { value: "FILE", help: "the pairs that were linked, with their scores" },
    patients: { value: "FILE", help: "one golden record for each patient" },
    ...SHARED_OPTIONS,
  },
  examples: [
    "samepatient dedupe patients.csv --out deduped.csv --review review.csv",
    "samepatient dedupe patients.jsonl --column given=PT_FN --date-order dmy --json",
  ],
  run(paths, options) {
    checkOptions(options, paths, ["out", "links", "patients"]);
    const sourceNames = getSourceNames(paths);
    const tables = paths.map((path) => readTable(path, getReadSettings(options)));
    const jobOptions = getJobOptions(options, tables);
    const { output_column, columns } = jobOptions;
    const mapSources = <Value>(getValue: (index: number) => Value) =>
      Object.fromEntries(sourceNames.map((name, index) => [name, getValue(index)]));
    const [{ names, records }, secondTable] = tables as [FileTable, FileTable?];
    const result = secondTable
      ? dedupe(
          mapSources((index) => tables[index]?.records ?? []),
          { ...jobOptions, columns: mapSources(() => columns) },
        )
      : dedupe(records, jobOptions);
    const createRecordsTable = () =>
      Array.isArray(result.records)
        ? { names: [...new Set([...names, output_column])], records: result.records }
        : createStackedTable(result, tables, output_column);
    return finishJob(options, result, tables, output_column, {
      out: ["records", createRecordsTable],
      links: ["links", () => createPairsTable(result, result.links, ["reason"])],
      patients: ["patients", () => createPatientsTable(result, output_column)],
    });
  },
};

const RIGHT_FLAGS = ["column", "date-order", "name-order", "date-epoch", "encoding"];

export const LINK: Command = {
  name: "link",
  summary: "Find the patients that two files share.",
  positionals: ["LEFT", "RIGHT"],
  options: {
    "one-to-one": { help: "give a patient at most one record from each file" },
    out: { value: "FILE", help: "the linked pairs, one record from each file" },
    "out-left": { value: "FILE", help: "the first file with a patient id on each row" },
    "out-right": { value: "FILE", help: "the second file with the same ids" },
    ...SHARED_OPTIONS,
    ...Object.fromEntries(
      RIGHT_FLAGS.map((flag) => [`right-${flag}`, { ...READ_OPTIONS[flag], help: `--${flag} for the second file` }]),
    ),
  },
  examples: ["samepatient link clinic.csv hospital.jsonl --one-to-one --out links.csv"],
  run([leftPath = "", rightPath = ""], options) {
    checkOptions(options, [leftPath, rightPath], ["out", "out-left", "out-right"]);
    const rightSettings = getReadSettings(options, "right-");
    const [left, right] = [readTable(leftPath, getReadSettings(options)), readTable(rightPath, rightSettings)];
    const jobOptions = getJobOptions(options, [left, right]);
    const { output_column } = jobOptions;
    const result = link(left.records, right.records, {
      ...jobOptions,
      one_to_one: options.get("one-to-one") !== undefined,
      right_columns: rightSettings.columns,
      right_date_order: rightSettings.date_order,
      right_name_order: rightSettings.name_order,
      right_date_epoch: rightSettings.date_epoch,
    });
    return finishJob(options, result, [left, right], output_column, {
      out: ["links", () => createPairsTable(result, result.links, ["reason"])],
      "out-left": ["left", () => ({ names: [...new Set([...left.names, output_column])], records: result.left })],
      "out-right": ["right", () => ({ names: [...new Set([...right.names, output_column])], records: result.right })],
    });
  },
};
