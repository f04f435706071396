// Reads and writes the command's files.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import { getSystemErrorMessage } from "node:util";
import { parentPort } from "node:worker_threads";
import { gunzipSync } from "node:zlib";
import { SamePatientError } from "../error.js";
import { decodeText, type FileTable, formatCsv, formatJson, parseJsonLines, parseTable } from "../files.js";
import type { ReadSettings } from "../input.js";
import { Model } from "../model.js";
import { UsageError } from "./command.js";

export type OutputTable = Pick<FileTable, "names" | "records">;

const PRESETS = ["basic", "tiered", "graded"] as const;
const OWNER_ONLY = 0o600;
const PYTHON_FORMATS = /\.(xls[xmb]?|ods|parquet|pq|html)$/i;

function* formatJsonRecords({ names, records }: OutputTable, separator: string): Generator<string> {
  for (const [row, record] of records.entries()) {
    const ordered = Object.fromEntries(names.map((name) => [name, record[name] ?? null]));
    yield formatJson(ordered) + (row + 1 < records.length ? separator : "\n");
  }
}

const FORMATTERS: Record<string, (table: OutputTable) => Iterable<string | Uint8Array>> = {
  ".csv": (table) => formatCsv(table),
  ".tsv": (table) => formatCsv(table, "\t"),
  ".jsonl": (table) => formatJsonRecords(table, "\n"),
  ".ndjson": (table) => formatJsonRecords(table, "\n"),
  ".json": (table) => ["[\n", ...formatJsonRecords(table, ",\n"), "]\n"],
};

/** Runs `operation`, and names the file at `path` in any error. */
function nameFileInErrors<T>(path: string, verb: "read" | "write", operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    const prefix = `Cannot ${verb} ${path}`;
    if (error instanceof UsageError) throw new UsageError(`${prefix}. ${error.message}`);
    if (error instanceof SamePatientError) throw new SamePatientError(error.kind, `${prefix}. ${error.message}`, error);
    const { code = "", errno, syscall } = error as NodeJS.ErrnoException;
    if (syscall && errno) throw new SamePatientError("io", `${prefix}: ${getSystemErrorMessage(errno)}.`);
    if (code.startsWith("Z_")) throw new SamePatientError("damaged", `${prefix}. It is not a whole gzip file.`);
    if (code === "ERR_ENCODING_NOT_SUPPORTED") throw new UsageError(`${prefix}. \`encoding\` names no known encoding.`);
    if (/TOO_L(ONG|ARGE)/.test(code)) {
      throw new SamePatientError("limit_exceeded", `${prefix}. It is over 512 MB; the Python command reads more.`);
    }
    throw error;
  }
}

export function readTable(path: string, settings: ReadSettings & { encoding?: string | undefined }): FileTable {
  return nameFileInErrors(path, "read", () => {
    if (PYTHON_FORMATS.test(path)) {
      throw new SamePatientError(
        "invalid_input",
        "This command reads CSV and JSON Lines. The Python command reads more.",
      );
    }
    const bytes = fs.readFileSync(path);
    const text = decodeText(/\.gz$/i.test(path) ? gunzipSync(bytes) : bytes, settings.encoding);
    if (!text.trim()) throw new SamePatientError("invalid_input", "The file is empty.");
    const table = /\.(json|jsonl|ndjson)(\.gz)?$/i.test(path) ? parseJsonLines(text) : parseTable(text, settings);
    // Read as flat records, FHIR resources would be matched on their birth dates alone.
    if (table.names.includes("resourceType")) {
      throw new SamePatientError("invalid_input", "It holds FHIR resources, which the Python command reads.");
    }
    return table;
  });
}

/** Loads the model that `--model` names. */
export function loadModel(name: string | undefined): Model | undefined {
  if (name === undefined) return undefined;
  if (name === "default") return Model.default();
  const preset = PRESETS.find((presetName) => presetName === name);
  if (preset) return Model.preset(preset);
  return nameFileInErrors(name, "read", () => Model.fromJson(decodeText(fs.readFileSync(name))));
}

/** Equal for two paths to one file, through any link. */
function getFileIdentity(path: string): string {
  const stats = fs.statSync(path, { throwIfNoEntry: false, bigint: true });
  return stats ? `${stats.dev}:${stats.ino}` : resolve(path);
}

/** Rejects, before the matching starts, an output that could not be written or that would overwrite an input. */
export function checkOutputs(tablePaths: string[], otherPaths: string[], inputPaths: string[]): void {
  const inputs = new Set(inputPaths.map((path) => nameFileInErrors(path, "read", () => getFileIdentity(path))));
  const outputs = new Set<string>();
  for (const path of [...tablePaths, ...otherPaths]) {
    nameFileInErrors(path, "write", () => {
      const identity = getFileIdentity(path);
      if (inputs.has(identity)) throw new UsageError("It is an input, and inputs are never overwritten.");
      if (outputs.has(identity)) throw new UsageError("Two outputs have this name.");
      outputs.add(identity);
      if (tablePaths.includes(path) && !FORMATTERS[extname(path).toLowerCase()]) {
        throw new UsageError(`End its name with one of ${Object.keys(FORMATTERS).join(", ")}.`);
      }
      if (fs.statSync(path, { throwIfNoEntry: false })?.isFile() === false) {
        throw new SamePatientError("io", "It is not a regular file.");
      }
      fs.accessSync(dirname(resolve(path)), fs.constants.W_OK);
    });
  }
}

/** Replaces the file atomically. A new file is readable by its owner only. */
export function writeFile(path: string, chunks: Iterable<string | Uint8Array>): void {
  nameFileInErrors(path, "write", () => {
    const existing = fs.statSync(path, { throwIfNoEntry: false });
    const target = existing ? fs.realpathSync(path) : resolve(path);
    const temporaryPath = join(dirname(target), `.samepatient-${randomUUID()}`);
    // The main thread removes it after an error or a signal.
    parentPort?.postMessage(temporaryPath);
    const descriptor = fs.openSync(temporaryPath, "wx", OWNER_ONLY);
    try {
      for (const chunk of chunks) fs.writeFileSync(descriptor, chunk);
      if (existing) fs.fchmodSync(descriptor, existing.mode);
      fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    fs.renameSync(temporaryPath, target);
  });
}

/** Writes `table` in the format of the extension of `path`, which `checkOutputs` has accepted. */
export function writeTable(path: string, table: OutputTable): void {
  writeFile(path, FORMATTERS[extname(path).toLowerCase()]?.(table) ?? []);
}
