// Describes a form's controls to the core, which decides the field of each, and reads their values.

import { SamePatientError } from "../error.js";
import type { Field, Form, FormControl, FormField } from "../generated/types.js";

/** The `name` or `id` of the control that holds each field, or null to leave a field unread. */
export type FieldMap = Partial<Record<Field, string | readonly string[] | null>>;

/** The values that were read from a form. */
export type FormRecord = Record<string, string | string[]>;

/** An input, select or textarea, or a custom element that acts as one. */
export type Control = HTMLElement & Partial<Pick<HTMLInputElement, "type" | "value" | "checked" | "labels">>;

const IGNORED_CONTROLS =
  "button, fieldset, output, object, [type=submit], [type=reset], [type=button], [type=file], [type=image]";
const NON_TEXT_CONTROLS = "select, [type=hidden], [type=password], [type=checkbox], [type=radio]";
const HEADINGS = "h1, h2, h3, h4, h5, h6, [role=heading]";

/** A snapshot of a form's list of controls. The radio buttons of one name are one control. */
export class FormControls {
  readonly #form: Element;
  readonly #groups: [Control, ...Control[]][] = [];
  readonly #signature: string;

  constructor(form: Element) {
    this.#form = form;
    // A control named "elements" would shadow the form's own property.
    const elements: Iterable<Element> =
      form instanceof HTMLFormElement
        ? Reflect.get(HTMLFormElement.prototype, "elements", form)
        : form.querySelectorAll("input, select, textarea, [name]");
    for (const control of elements as Iterable<Control>) {
      if (control.matches(IGNORED_CONTROLS) || !("value" in control)) continue;
      const group =
        control.type === "radio" &&
        this.#groups.find(([first]) => first.type === "radio" && getName(first) === getName(control));
      if (group) group.push(control);
      else this.#groups.push([control]);
    }
    this.#signature = this.#groups.map(([first]) => `${getName(first)} ${first.getAttribute("autocomplete")}`).join();
  }

  equals(other: FormControls): boolean {
    const otherControls = other.#groups.flat();
    return (
      this.#signature === other.#signature &&
      this.#groups.flat().every((control, index) => control === otherControls[index])
    );
  }

  /** Each control's first element and current value. */
  getValues(): [Control, string][] {
    return this.#groups.map((group) => [group[0], group.map(getValue).join("").trim()]);
  }

  /** The current value of the control that contains `element`, with that control's first element. */
  findValue(element: unknown): [Control, string] | undefined {
    return this.getValues()[this.#groups.findIndex((group) => group.includes(element as Control))];
  }

  /** The indexes of the text controls that have a value. */
  findFilledIndexes(): number[] {
    return this.getValues().flatMap(([control, value], index) =>
      value && !control.matches(NON_TEXT_CONTROLS) ? [index] : [],
    );
  }

  describe(fields: FieldMap): Form {
    const headings = [...this.#form.querySelectorAll(HEADINGS)];
    const controls: FormControl[] = this.#groups.map(([first]) => ({
      name: getName(first),
      id: first.id,
      autocomplete: first.getAttribute("autocomplete") ?? "",
      label: [...(first.labels ?? [])].map(getLabelText).join(" ").trim(),
      captions: getCaptions(first, this.#form, headings),
      field: null,
    }));
    for (const [field, names] of Object.entries(fields)) {
      for (const name of [names ?? []].flat()) {
        const byId = controls.filter(({ id }) => id === name);
        const named = byId.length ? byId : controls.filter((control) => control.name === name);
        if (!named.length) {
          throw new SamePatientError("missing_column", `The form has no control named "${name}".`, { field });
        }
        for (const control of named) control.field = field as Field;
      }
    }
    return { controls, mapped_fields: Object.keys(fields) as Field[] };
  }

  readRecord(plan: FormField[]): FormRecord {
    const values = this.getValues();
    const record: FormRecord = {};
    for (const { field, control } of plan) {
      const value = values[control]?.[1];
      if (value) record[field] = record[field] === undefined ? value : [record[field], value].flat();
    }
    return record;
  }
}

/** Whether `record` is `previous` with more characters or more fields, and so still describes the same person. */
export function extendsRecord(record: FormRecord, previous: FormRecord): boolean {
  return Object.entries(previous).every(([field, value]) => `${record[field] ?? ""}`.startsWith(`${value}`));
}

function getName(control: Element): string {
  return control.getAttribute("name") ?? "";
}

function getValue(control: Control): string {
  if (control.type === "checkbox") return control.checked ? "Y" : "";
  if (control.type === "radio" && !control.checked) return "";
  const value = String(control.value ?? "");
  // A numeric option value is the site's own code (1 may be either sex), so the option's text is read instead.
  if (!/^(-?\d+|on)$/.test(value)) return value;
  if (control instanceof HTMLSelectElement) return control.selectedOptions[0]?.text ?? "";
  return control.type === "radio" ? (control.labels?.[0]?.textContent ?? "") : value;
}

/** The texts that identify whose value this is: ARIA labels, the legends of its groups and the headings above it. */
function getCaptions(control: Control, form: Element, headings: Element[]): string[] {
  const root = control.getRootNode() as Document | ShadowRoot;
  const captions: (string | null | undefined)[] = [];
  for (let ancestor: Element | null = control; ancestor && ancestor !== form; ancestor = ancestor.parentElement) {
    const labelIds = ancestor.getAttribute("aria-labelledby")?.split(" ") ?? [];
    captions.push(
      ancestor.getAttribute("aria-label"),
      ancestor.querySelector(":scope > legend, :scope > summary")?.textContent,
      ...labelIds.map((id) => root.getElementById(id)?.textContent),
    );
  }
  let level = Number.POSITIVE_INFINITY;
  for (const heading of headings.toReversed()) {
    const isAbove = heading.compareDocumentPosition(control) & Node.DOCUMENT_POSITION_FOLLOWING;
    const section = heading.closest("fieldset, section, details, [role=group]");
    const headingLevel = Number(heading.getAttribute("aria-level") ?? heading.tagName[1]) || 2;
    if (isAbove && headingLevel < level && (section?.contains(control) ?? true)) {
      captions.push(heading.textContent);
      level = headingLevel;
    }
  }
  return captions.filter((caption): caption is string => Boolean(caption));
}

/** A label's text without the options of a select inside it. */
function getLabelText(label: Element): string {
  const copy = label.cloneNode(true) as Element;
  for (const nested of copy.querySelectorAll("select, textarea")) nested.remove();
  return copy.textContent;
}
