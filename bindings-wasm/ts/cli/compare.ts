import { SamePatientError } from "../error.js";
import { parseJsonLines } from "../files.js";
import { compare, recognizeColumn } from "../record.js";
import { type Command, formatTable, getReadSettings, READ_OPTIONS } from "./command.js";
import { loadModel, readTable } from "./io.js";

export const COMPARE: Command = {
  name: "compare",
  summary: "Compare two records, given as files or as JSON objects, and show the evidence.",
  positionals: ["INPUT..."],
  options: READ_OPTIONS,
  examples: [
    "samepatient compare pair.csv",
    "samepatient compare left.json right.json --json",
    `samepatient compare '{"name": "Bob Lee", "dob": "1961-07-22"}' '{"name": "Robert Lee", "dob": "7/22/1961"}'`,
  ],
  run(inputs, options) {
    const { encoding, ...settings } = getReadSettings(options);
    const mappedNames = [...Object.values(settings.columns ?? {}), settings.extra].flat();
    // As in `dedupe`, a file's other columns are ignored. In a JSON argument an unknown key is an error.
    const isRead = ([name]: [string, unknown]) => recognizeColumn(name) || mappedNames.includes(name);
    const records = inputs.flatMap((input) =>
      input.trimStart().startsWith("{")
        ? parseJsonLines(input).records
        : readTable(input, { ...settings, encoding }).records.map((record) =>
            Object.fromEntries(Object.entries(record).filter(isRead)),
          ),
    );
    const [left, right] = records;
    if (!left || !right || records.length > 2) {
      throw new SamePatientError("invalid_input", `Expected 2 records to compare, but got ${records.length}.`);
    }
    const match = compare(left, right, { ...settings, model: loadModel(options.get("model")) });
    const evidence = match.evidence.map(({ field, level, bits }) => [field, level, bits.toFixed(1)]);
    const heading = `${match.grade} (score ${match.score.toFixed(4)}): ${match.reason}`;
    return { text: `${heading}\n\n${formatTable([["Field", "Comparison", "Bits"], ...evidence], 2)}`, data: match };
  },
};
