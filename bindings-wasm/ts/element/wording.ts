import type { Evidence, RosterMatch } from "../generated/types.js";

/** Every word that the element shows. All of it is shown as text, never as HTML. */
export interface Wording {
  /** The element's name for screen readers. */
  title: string;
  checking: string;
  none: string;
  failed: string;
  retry: string;
  found(count: number): string;
  /** Follows `found` on the notice that scrolls to the patients when they are out of view. */
  show: string;
  more: string;
  dismissed(count: number): string;
  undo: string;
  verdict(match: RosterMatch): string;
  reason(match: RosterMatch): string;
  unnamed: string;
  born: string;
  sex: string;
  address: string;
  phone: string;
  mrn: string;
  /** Gets `1984-03-11`, `1984-03` or `1984`. */
  date(iso: string): string;
  why: string;
  /** Gets a field of the evidence, such as `given`. */
  field(name: string): string;
  evidence(line: Evidence): string;
  use: string;
  /** Replaces `use` after a first press on a patient whose match has `caution`. */
  confirmUse: string;
  dismiss: string;
}

const VERDICTS = {
  certain: "Very likely the same person",
  probable: "Probably the same person",
  possible: "Possibly the same person",
  "certainly-not": "Similar, but likely a different person",
};

const FIELDS = new Map(
  Object.entries({
    given: "First name",
    middle: "Middle name",
    family: "Last name",
    street: "Address",
    ssn: "SSN",
    mrn: "MRN",
    rivals: "Relatives",
  }),
);

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function formatVerdict({ grade, rival, caution }: RosterMatch): string {
  if (grade !== "certainly-not") return caution ? "May be a different person" : VERDICTS[grade];
  return rival ? "A different person, perhaps a relative" : VERDICTS[grade];
}

export const ENGLISH: Readonly<Wording> = {
  title: "Duplicate check",
  checking: "Checking for this patient…",
  none: "No similar patient found.",
  failed: "No duplicate check was made. You can still register, but search for this patient by hand.",
  retry: "Try again",
  found: (count) => (count === 1 ? "1 similar patient is on file." : `${count} similar patients are on file.`),
  show: "Show",
  more: "There are more. Keep typing to narrow them down.",
  dismissed: (count) => `${count} marked as not the same.`,
  undo: "Show again",
  verdict: formatVerdict,
  reason: (match) => `${capitalize(match.reason)}.`,
  unnamed: "No name on file",
  born: "Born",
  sex: "Sex",
  address: "Address",
  phone: "Phone",
  mrn: "MRN",
  date: (iso) =>
    iso.replace(/^(\d{4})-(\d\d)(?:-(\d\d))?$/, (_, year, month, day) =>
      [day && Number(day), MONTHS[month - 1], year].filter(Boolean).join(" "),
    ),
  why: "Why",
  field: (name) => FIELDS.get(name) ?? capitalize(name.replaceAll("_", " ")),
  evidence(line) {
    return `${this.field(line.field)}: ${line.level}`;
  },
  use: "Use this patient",
  confirmUse: "Yes, I checked: same person",
  dismiss: "Not the same",
};
