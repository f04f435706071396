// Parses and runs a command. The options, `--json` output and exit codes are those of the Python package's command.

import { parseArgs } from "node:util";
import { SamePatientError } from "../error.js";
import { type Command, formatTable, type OptionSpec, type Options, UsageError } from "./command.js";
import { COMPARE } from "./compare.js";
import { DEDUPE, LINK } from "./matching.js";

/** Set by scripts/build.js. */
declare const PACKAGE_VERSION: string;

const COMMANDS = new Map([DEDUPE, LINK, COMPARE].map((command) => [command.name, command]));
export const EXIT_CODES = { usage: 2, refused: 3, io: 4, interrupted: 130 };
const EXIT_CODES_HELP = `exit codes:
  0 done   2 wrong usage   3 input refused   4 a file could not be read or written   130 interrupted`;

const COMMON_OPTIONS: Record<string, OptionSpec> = {
  json: { help: "print the result, or the error, as JSON" },
  help: { help: "show this help" },
};

function formatRows(rows: string[][]): string {
  return formatTable(rows, 2).replace(/^/gm, "  ");
}

function formatMainHelp(): string {
  return [
    "usage: samepatient COMMAND [options]",
    "Patient matching that does not merge twins.",
    `commands:\n${formatRows([...COMMANDS.values()].map(({ name, summary }) => [name, summary]))}`,
    "The Python package's command also reads Excel and Parquet, and has the registry and the server.",
    EXIT_CODES_HELP,
  ].join("\n\n");
}

function formatCommandHelp({ name, positionals, summary, options, examples }: Command): string {
  const specs = Object.entries({ ...options, ...COMMON_OPTIONS });
  return [
    `usage: samepatient ${name} ${positionals.join(" ")} [options]`,
    summary,
    `options:\n${formatRows(specs.map(([flag, { value = "", help }]) => [`--${flag} ${value}`, help]))}`,
    ["examples:", ...examples].join("\n  "),
    EXIT_CODES_HELP,
  ].join("\n\n");
}

function parseArguments(command: Command, args: string[]): { options: Options; positionals: string[] } {
  const specs = Object.entries({ ...command.options, ...COMMON_OPTIONS });
  const config = specs.map(([flag, { value }]) => [flag, { type: value ? "string" : "boolean", multiple: true }]);
  let parsed: ReturnType<typeof parseArgs>;
  try {
    parsed = parseArgs({ args, allowPositionals: true, options: Object.fromEntries(config) });
  } catch (error) {
    throw new UsageError(`${(error as Error).message.split(". ")[0]}. See samepatient ${command.name} --help.`);
  }
  const getAll = (flag: string) => ((parsed.values[flag] ?? []) as unknown[]).map(String);
  for (const [flag, { value }] of specs) {
    if (value?.includes("|") && !getAll(flag).every((choice) => value.split("|").includes(choice))) {
      throw new UsageError(`--${flag} takes one of ${value.replaceAll("|", ", ")}.`);
    }
  }
  return { options: { getAll, get: (flag) => getAll(flag).at(-1) }, positionals: parsed.positionals };
}

function runCommand([name = "", ...args]: string[]): string {
  if (name === "--version") return `samepatient ${PACKAGE_VERSION}`;
  if (name === "--help" || name === "-h") return formatMainHelp();
  const command = COMMANDS.get(name);
  if (!command) throw new UsageError(`Expected a command: ${[...COMMANDS.keys()].join(", ")}. See samepatient --help.`);
  if (args.includes("--help") || args.includes("-h")) return formatCommandHelp(command);
  const { options, positionals } = parseArguments(command, args);
  const isVariadic = command.positionals.at(-1)?.endsWith("...");
  const expectedCount = command.positionals.length;
  if (positionals.length < expectedCount || (positionals.length > expectedCount && !isVariadic)) {
    throw new UsageError(`Expected samepatient ${name} ${command.positionals.join(" ")}.`);
  }
  const { text, data } = command.run(positionals, options);
  return options.get("json") ? JSON.stringify(data) : text;
}

/** The core's messages name the API's options, as in `date_order`. */
function nameFlagsInMessage(message: string): string {
  return message
    .replaceAll("`columns`", "--column")
    .replace(
      /`(date_order|name_order|date_epoch|extra|encoding|output_column)`/g,
      (_, name) => `--${name.replace("_", "-")}`,
    );
}

function reportError(error: SamePatientError | UsageError, isJson: boolean): number {
  const { kind, field, row } = error;
  const message = nameFlagsInMessage(error.message);
  console.error(`samepatient: ${message}`);
  if (isJson) console.log(JSON.stringify({ error: { kind, message, field, row } }));
  return kind === "usage" || kind === "io" ? EXIT_CODES[kind] : EXIT_CODES.refused;
}

/** Runs one command and returns its exit code. */
export function runCli(args: string[]): number {
  try {
    console.log(runCommand(args));
    return 0;
  } catch (error) {
    if (!(error instanceof SamePatientError || error instanceof UsageError)) throw error;
    return reportError(error, args.includes("--json"));
  }
}
