// The scenarios and the score breakdown of the registration desk.

import type { PatientRecord } from "samepatient";
import { renderBreakdown } from "./breakdown.js";
import { createElement, getById } from "./dom.js";
import { SCENARIOS, type Scenario } from "./scenarios.js";
import { checker, selectRoster } from "./source.js";

const form = getById<HTMLFormElement>("registration");
const description = getById("scenario-description");
const defaultDescription = description.textContent;
const patientSelect = getById<HTMLSelectElement>("score-patient");

function showScenario(active?: Scenario): void {
  description.textContent = active?.description ?? defaultDescription;
  for (const button of getById("scenarios").children) button.ariaPressed = String(button.textContent === active?.title);
}

async function fillForm(scenario: Scenario): Promise<void> {
  form.reset();
  for (const [name, value] of Object.entries(scenario.formValues)) {
    (form.elements.namedItem(name) as HTMLInputElement).value = value;
  }
  showScenario(scenario);
  await checker.check();
  checker.scrollIntoView({ block: "nearest" });
}

function showCheck(): void {
  const matches = checker.result?.matches ?? [];
  getById("hint").hidden = checker.state !== "too_little";
  getById("score").hidden = matches.length === 0;
  patientSelect.replaceChildren(...matches.map(({ shown, id }) => createElement("option", {}, shown.name ?? id)));
  patientSelect.hidden = matches.length < 2;
  showScore();
}

function showScore(): void {
  const match = checker.result?.matches[patientSelect.selectedIndex];
  getById("score-table").replaceChildren(match ? renderBreakdown(match) : "");
}

/** The default roster is `sampleRecords` and the patients of the scenarios. */
export function initDesk(sampleRecords: Promise<PatientRecord[]>): void {
  const records = sampleRecords.then((sample) => [...SCENARIOS.map(({ storedRecord }) => storedRecord), ...sample]);
  const selectSampleRoster = () => selectRoster(records, "made-up records");
  selectSampleRoster();
  for (const scenario of SCENARIOS) {
    const onclick = () => {
      selectSampleRoster();
      return fillForm(scenario);
    };
    getById("scenarios").append(createElement("button", { type: "button", onclick }, scenario.title));
  }
  showScenario();

  checker.addEventListener("samepatient-result", showCheck);
  checker.addEventListener("samepatient-error", showCheck);
  patientSelect.addEventListener("change", showScore);
  form.addEventListener("reset", () => showScenario());
}
