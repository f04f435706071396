import type { Evidence, Match } from "samepatient";
import { ENGLISH } from "samepatient/element";
import { createElement } from "./dom.js";

function formatBits(bits: number): string {
  return `${bits < 0 ? "−" : "+"}${Math.abs(bits).toFixed(1)}`;
}

/** Never rounds a score to 0% or 100%, which would claim more than is known. */
function formatScore(score: number): string {
  if (score > 0.999) return "over 99.9%";
  return score < 0.001 ? "under 0.1%" : `${(score * 100).toFixed(1)}%`;
}

function renderRow({ field, level, bits }: Evidence, maxBits: number): HTMLElement {
  const width = (50 * Math.abs(bits)) / maxBits;
  const bar = createElement("span", { className: bits < 0 ? "against" : "" });
  bar.style.width = `${width}%`;
  bar.style.marginInlineStart = `${bits < 0 ? 50 - width : 50}%`;
  return createElement(
    "tr",
    {},
    createElement("th", { scope: "row" }, ENGLISH.field(field)),
    createElement("td", {}, level),
    createElement("td", { className: "bar" }, bar),
    createElement("td", { className: "bits" }, formatBits(bits)),
  );
}

/** Each field's share of a score, as a table of bars that add up to the total. */
export function renderBreakdown({ evidence, weight, score, grade, conflicts }: Match): HTMLElement {
  const lines = evidence.filter(({ bits }) => Math.abs(bits) >= 0.05);
  const maxBits = Math.max(...lines.map(({ bits }) => Math.abs(bits)));
  const headings = [
    createElement("th", { scope: "col" }, "Field"),
    createElement("th", { scope: "col" }, "Comparison"),
    createElement("th", { scope: "col" }, "Against or for"),
    createElement("th", { scope: "col", className: "bits" }, "Bits"),
  ];
  const isHeld = conflicts.length > 0 && grade !== "certainly-not";
  const conclusion = isHeld
    ? "Held for a person to decide"
    : `${formatScore(score)} likely the same: ${grade.replace("-", " ")}`;
  const total = [
    createElement("th", { scope: "row" }, "Total"),
    createElement("td", { colSpan: 2 }, conclusion),
    createElement("td", { className: "bits" }, formatBits(weight)),
  ];
  return createElement(
    "table",
    { className: "breakdown" },
    createElement("caption", {}, "“Relatives” cancels the evidence that a twin, parent or housemate would share too."),
    createElement("thead", {}, createElement("tr", {}, ...headings)),
    createElement("tbody", {}, ...lines.map((line) => renderRow(line, maxBits))),
    createElement("tfoot", {}, createElement("tr", {}, ...total)),
  );
}
