// Validates and submits the registration form.

import { init, normalize } from "samepatient";
import { getById } from "./dom.js";
import { addPatient, checker } from "./source.js";

const form = getById<HTMLFormElement>("registration");
const registerButton = getById<HTMLButtonElement>("register");
const outcome = getById("outcome");
const dismissedIds = new Set<string>();
/** The form's values when the clerk was warned. A second press registers only these. */
let warnedValues: string | undefined;
let isSubmitting = false;

function showOutcome(text: string, isError = false): void {
  outcome.textContent = text;
  outcome.className = isError ? "failed" : "";
}

function clearWarning(): void {
  warnedValues = undefined;
  registerButton.textContent = "Register as new";
  showOutcome("");
}

/** Returns the name of the first invalid control and the reason. */
function findInvalidControl(record: Record<string, string>): [name: string, message: string] | undefined {
  if (!/\p{L}/u.test(record.first_name ?? "")) return ["first_name", "Enter a first name."];
  if (!/\p{L}/u.test(record.last_name ?? "")) return ["last_name", "Enter a last name."];
  const { birth_date: date } = normalize({ dob: record.dob }, { date_order: "mdy" });
  const isValid =
    typeof date === "string" && /^(19|20)\d\d-\d\d-\d\d$/.test(date) && Date.parse(date) < Date.now() + 864e5;
  return isValid ? undefined : ["dob", "Enter a real birth date, as MM/DD/YYYY."];
}

async function registerPatient(): Promise<void> {
  if (checker.lookup) return showOutcome("This demo only reads from a server, so nobody was registered.", true);
  const entries = [...new FormData(form)].filter(([name]) => !name.startsWith("emergency"));
  const record = Object.fromEntries(entries.map(([name, value]) => [name, String(value).trim()]));
  const [check] = await Promise.all([checker.check(), init()]);
  const invalidControl = findInvalidControl(record);
  if (invalidControl) {
    (form.elements.namedItem(invalidControl[0]) as HTMLElement).focus();
    return showOutcome(invalidControl[1], true);
  }
  const hasOpenMatch = check?.matches.some(({ id }) => !dismissedIds.has(id)) ?? true;
  if (hasOpenMatch && warnedValues !== JSON.stringify(record)) {
    warnedValues = JSON.stringify(record);
    registerButton.textContent = "Register anyway";
    const warning = check ? "A similar patient is on file." : "No duplicate check was made.";
    return showOutcome(`${warning} Press “Register anyway” only if this is a new patient.`, true);
  }
  const { birth_date: dob } = normalize({ dob: record.dob }, { date_order: "mdy" });
  await addPatient({ ...record, dob, id: crypto.randomUUID() });
  form.reset();
  const name = `${record.first_name} ${record.last_name}`;
  showOutcome(`${name} is registered until this page is closed. Type the name again to see the warning.`);
}

export function initRegistration(): void {
  // Enter in a field would submit the form before the clerk has seen the check.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter") event.preventDefault();
  });
  // The second click of a double click must not confirm a warning.
  registerButton.addEventListener("click", (event) => {
    if (event.detail > 1) event.preventDefault();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    await registerPatient().catch((error: Error) => showOutcome(error.message, true));
    isSubmitting = false;
  });
  form.addEventListener("input", clearWarning);
  form.addEventListener("reset", () => {
    dismissedIds.clear();
    clearWarning();
  });
  checker.addEventListener("samepatient-dismiss", ({ detail }) => dismissedIds.add(detail.id));
  checker.addEventListener("samepatient-use", ({ detail: { match } }) => {
    form.reset();
    showOutcome(`Your site would now open the chart of ${match.shown.name ?? match.id}. No duplicate was created.`);
    form.querySelector("input")?.focus();
  });
}
