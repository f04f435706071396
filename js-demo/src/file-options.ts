// The controls that say how a file is read: its encoding, date and name conventions, and columns.

import type { Field, ReadSettings } from "samepatient";
import { createElement, getById } from "./dom.js";
import type { FileColumn, FileRequest } from "./file-worker.js";

const FIELD_LABELS: Partial<Record<Field, string>> = {
  id: "Record id",
  source: "Source",
  mrn: "MRN",
  given: "First name",
  middle: "Middle name",
  family: "Last name",
  suffix: "Suffix",
  full_name: "Full name",
  former_family: "Former last name",
  birth_date: "Birth date",
  birth_year: "Birth year",
  birth_month: "Birth month",
  birth_day: "Birth day",
  sex: "Sex",
  address: "Full address",
  street: "Street",
  street2: "Apartment",
  city: "City",
  state: "State",
  postal_code: "Postal code",
  phone: "Phone",
  email: "Email",
  ssn: "SSN",
  national_id: "National id",
  mothers_maiden_name: "Mother's maiden name",
};

/** The label of the control for each option that the engine's errors may name. */
const OPTION_LABELS: Record<string, string> = {
  columns: "Columns",
  encoding: "Encoding",
  date_order: "Date order",
  name_order: "Name order",
  date_epoch: "Day numbers",
};

const form = getById<HTMLFormElement>("file-options");
const picker = getById("column-picker");
/** Only the fields that the user has changed. The engine recognizes the others. */
let columnMap: Partial<Record<Field, string[]>> = {};

export function readOptions(): Omit<FileRequest, "file"> {
  const { encoding, ...conventions } = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  return { encoding: String(encoding), settings: { ...(conventions as ReadSettings), columns: columnMap } };
}

export function resetOptions(): void {
  form.reset();
  columnMap = {};
  showColumns([]);
}

/** Rewrites an engine's error so that it names this page's controls instead of the API's options. */
export function nameControlsInMessage(message: string): string {
  return message
    .replace(/(`columns`),? (?:such )?as \S+=[^.]*/g, "$1")
    .replace(/`(\w+)`/g, (text, name) => (Object.hasOwn(OPTION_LABELS, name) ? `“${OPTION_LABELS[name]}” below` : text))
    .replace(/`([^`]*)`/g, "“$1”");
}

export function showColumns(columns: FileColumn[]): void {
  getById("columns").hidden = columns.length === 0;
  const focusedIndex = [...picker.querySelectorAll("select")].indexOf(document.activeElement as HTMLSelectElement);
  const selects = columns.map((column) => {
    const labels = { "": "Not read", ...(column.field && { [column.field]: column.field }), ...FIELD_LABELS };
    const options = Object.entries(labels).map(([value, label]) => new Option(label, value));
    const select = createElement("select", { className: column.field ? "" : "unread" }, ...options);
    select.value = column.field ?? "";
    select.addEventListener("change", () => {
      const previousField = column.field;
      column.field = (select.value as Field) || null;
      for (const field of [previousField, column.field]) {
        if (field) columnMap[field] = columns.filter((other) => other.field === field).map(({ name }) => name);
      }
    });
    return select;
  });
  picker.replaceChildren(
    ...selects.map((select, index) => createElement("label", {}, columns[index]?.name || "(no name)", select)),
  );
  selects[focusedIndex]?.focus();
}
