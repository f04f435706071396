// The definition of a subcommand, and the options that several share.

import type { DateEpoch, DateOrder, NameOrder } from "../generated/types.js";
import type { ReadSettings } from "../input.js";

/** An option without `value` is a flag. A `value` such as `mdy|dmy` lists the valid choices. */
export interface OptionSpec {
  value?: string;
  help: string;
}

export interface Options {
  /** The option's last value. A flag's is "true". */
  get(flag: string): string | undefined;
  getAll(flag: string): string[];
}

export interface Command {
  name: string;
  summary: string;
  /** The last name may end with `...`, for one or more arguments. */
  positionals: string[];
  options: Record<string, OptionSpec>;
  examples: string[];
  /** Returns the text to print, and the data to print instead under `--json`. */
  run(positionals: string[], options: Options): { text: string; data: unknown };
}

export class UsageError extends Error {
  readonly kind = "usage";
  readonly field = null;
  readonly row = null;
}

export const READ_OPTIONS: Record<string, OptionSpec> = {
  column: { value: "FIELD=NAME", help: "read column NAME as FIELD; repeat for more; FIELD= leaves a field unread" },
  extra: { value: "NAME", help: "also match on this column" },
  "date-order": { value: "mdy|dmy", help: "how to read 03/11/1984 (default: from the data)" },
  "name-order": { value: "given_first|family_first", help: "how to read a full name (default: from the data)" },
  "date-epoch": { value: "excel|sas|stata|r|unix", help: "what day numbers count from (default: from the data)" },
  encoding: { value: "NAME", help: "the text encoding, if it is not UTF-8, such as cp1252 or utf-16le" },
  model: { value: "MODEL", help: "a model file, or default, basic, tiered or graded" },
};

/** Parses arguments of the form `KEY=VALUE`. */
export function parseAssignments(assignments: string[], example: string): [string, string][] {
  return assignments.map((assignment) => {
    const [, key, value] = assignment.match(/^(.*?)=(.*)$/s) ?? [];
    if (key === undefined || value === undefined) throw new UsageError(`Expected an argument such as ${example}.`);
    return [key.trim(), value];
  });
}

/** `prefix` is `right-` for the second file of `link`, whose options default to the first's. */
export function getReadSettings(options: Options, prefix = ""): ReadSettings & { encoding: string | undefined } {
  const getAll = (flag: string) => options.getAll(options.get(prefix + flag) === undefined ? flag : prefix + flag);
  const assignments = Map.groupBy(parseAssignments(getAll("column"), "--column given=PT_FN"), ([field]) => field);
  const columns = [...assignments].map(([field, pairs]) => [field, pairs.map(([, name]) => name).filter(Boolean)]);
  return {
    columns: Object.fromEntries(columns),
    extra: options.getAll("extra"),
    date_order: getAll("date-order").at(-1) as DateOrder | undefined,
    name_order: getAll("name-order").at(-1) as NameOrder | undefined,
    date_epoch: getAll("date-epoch").at(-1) as DateEpoch | undefined,
    encoding: getAll("encoding").at(-1),
  };
}

/** Aligns the first `textColumnCount` columns to the left, and the others to the right. */
export function formatTable(rows: string[][], textColumnCount: number): string {
  const getWidth = (index: number) => Math.max(...rows.map((row) => row[index]?.length ?? 0));
  const pad = (cell: string, index: number) => cell[index < textColumnCount ? "padEnd" : "padStart"](getWidth(index));
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
