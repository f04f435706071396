import type { Field, FormField } from "../generated/types.js";
import type { Control, FormControls } from "./form.js";

const NAME_FIELDS: Field[] = ["given", "family", "full_name"];
/** A prefilled phone, street or identifier is the patient's, as from a caller id or a referral. */
const FIELDS_WITH_DEFAULTS: Field[] = ["birth_date", "birth_year", "birth_month", "birth_day", "sex", "city", "state"];

/**
 * Tracks the values that a blank form starts with, such as today's date or the first option of a select. They
 * describe no patient, so they are not read. A form that starts with a name is an edit form, and has no defaults.
 */
export class DefaultValues {
  readonly #initialValues = new WeakMap<Control, string>();
  readonly #enteredValues = new WeakMap<Control, string>();

  /** Records the value of each control that is new. */
  observeControls(controls: FormControls): void {
    for (const [control, value] of controls.getValues()) {
      if (!this.#initialValues.has(control)) this.#initialValues.set(control, value);
    }
  }

  /** Records that the user entered the value of `element`, which is then read even if it equals the default. */
  observeInput(controls: FormControls, element: unknown): void {
    const entry = controls.findValue(element);
    if (entry) this.#enteredValues.set(...entry);
  }

  /** Returns `plan` without the controls that still have their default. */
  filterPlan(controls: FormControls, plan: FormField[]): FormField[] {
    const values = controls.getValues();
    const getEntry = ({ control }: FormField) => values[control] as [Control, string];
    const names = plan.filter(({ field }) => NAME_FIELDS.includes(field));
    if (!names.length || names.some((name) => this.#initialValues.get(getEntry(name)[0]))) return plan;
    return plan.filter((planned) => {
      if (!FIELDS_WITH_DEFAULTS.includes(planned.field)) return true;
      const [control, value] = getEntry(planned);
      return value !== this.#initialValues.get(control) || value === this.#enteredValues.get(control);
    });
  }
}
