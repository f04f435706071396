// Renders the element. Everything enters the page as a text createElement.

import type { RosterMatch } from "../generated/types.js";
import type { CheckState } from "./checker.js";
import { getMatchKey } from "./dismissals.js";
import { getStyleSheet } from "./styles.js";
import type { Wording } from "./wording.js";

export interface ViewState {
  state: CheckState;
  matches: RosterMatch[];
  more: boolean;
  dismissed: number;
  wording: Wording;
}

export interface Actions {
  use(match: RosterMatch): void;
  dismiss(match: RosterMatch): void;
  undo(): void;
  retry(): void;
}

/** `part` names it for the style sheet and for the site's `::part()` rules. */
function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  part: string,
  ...children: (Node | string)[]
) {
  const element = document.createElement(tag);
  if (part) {
    element.className = part;
    element.setAttribute("part", part);
  }
  element.append(...children);
  return element;
}

function createButton(part: string, text: string, onclick: (event: MouseEvent) => void): HTMLButtonElement {
  return Object.assign(createElement("button", `button ${part}`, text), { type: "button", onclick });
}

function setText(target: HTMLElement, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

function formatSummary({ state, matches, dismissed, wording }: ViewState): string {
  if (state === "none" || state === "failed") return wording[state];
  return [matches.length && wording.found(matches.length), dismissed && wording.dismissed(dismissed)]
    .filter(Boolean)
    .join(" ");
}

function createMatchItem(match: RosterMatch, wording: Wording, actions: Actions): HTMLLIElement {
  const { name, birth_date, sex, address, phone, mrn } = match.shown;
  const facts = Object.entries({ born: birth_date && wording.date(birth_date), sex, address, phone, mrn })
    .filter(([, value]) => value)
    .map(([label, value]) =>
      createElement("div", "", createElement("dt", "", wording[label as "born"]), createElement("dd", "", value ?? "")),
    );
  const lines = match.evidence
    .filter(({ bits }) => bits !== 0)
    .map((line) => createElement("li", "", wording.evidence(line)));

  let isConfirmed = !match.caution;
  const use = createButton("use", wording.use, ({ detail: clicks }) => {
    if (use.ariaDisabled) return;
    if (!isConfirmed) {
      isConfirmed = true;
      use.textContent = wording.confirmUse;
      use.classList.add("confirming");
    } else if (clicks < 2) {
      // The second click of a double click confirms nothing.
      actions.use(match);
    }
  });
  const dismiss = createButton(
    "dismiss",
    wording.dismiss,
    ({ detail: clicks }) => clicks < 2 && actions.dismiss(match),
  );
  const choices = createElement("div", "actions", use, dismiss);
  choices.role = "group";
  choices.ariaLabel = [name ?? wording.unnamed, wording.verdict(match), wording.reason(match)].join(". ");

  return createElement(
    "li",
    `match ${match.grade}${match.caution ? " caution" : ""}`,
    createElement(
      "p",
      "heading",
      createElement("bdi", "name", name ?? wording.unnamed),
      " ",
      createElement("span", "verdict", wording.verdict(match)),
    ),
    createElement("dl", "facts", ...facts),
    createElement("p", "reason", wording.reason(match)),
    createElement("details", "why", createElement("summary", "", wording.why), createElement("ul", "", ...lines)),
    choices,
  );
}

export class View {
  readonly #root: ShadowRoot;
  readonly #actions: Actions;
  readonly #summary = Object.assign(createElement("p", "summary"), { role: "status", tabIndex: -1 });
  readonly #progress = createElement("p", "progress");
  readonly #list = createElement("ul", "matches");
  readonly #more = createElement("p", "note");
  readonly #undo = createButton("undo", "", () => this.#actions.undo());
  readonly #retry = createButton("retry", "", () => this.#actions.retry());
  /** Fixed to the viewport while the matches are scrolled out of view, as they are on a phone. */
  readonly #notice = createButton("notice", "", () => this.#panel.scrollIntoView({ block: "start" }));
  readonly #observer = new IntersectionObserver(
    (entries) => {
      this.#isInView = entries.at(-1)?.isIntersecting ?? true;
      this.#updateNotice();
    },
    { rootMargin: "0px 0px -40px 0px" },
  );
  #isInView = true;
  readonly #panel = createElement("section", "panel");
  #rendered: Pick<ViewState, "matches" | "wording"> | undefined;

  constructor(root: ShadowRoot, actions: Actions) {
    this.#root = root;
    this.#actions = actions;
    this.#panel.role = "group";
    this.#panel.append(this.#summary, this.#progress, this.#list, this.#more, this.#undo, this.#retry);
    root.adoptedStyleSheets = [getStyleSheet()];
    root.append(this.#panel, this.#notice);
    this.#updateNotice();
  }

  connect(): void {
    this.#observer.observe(this.#panel);
  }

  disconnect(): void {
    this.#observer.disconnect();
  }

  /** Disables the choices while a check runs. Unlike `disabled`, `aria-disabled` keeps the keyboard focus. */
  setBusy(isBusy: boolean): void {
    for (const button of this.#list.querySelectorAll("button")) button.ariaDisabled = isBusy ? "true" : null;
  }

  #updateNotice(): void {
    this.#notice.hidden = this.#isInView || !this.#rendered?.matches.length;
  }

  render(viewState: ViewState): void {
    const { state, matches, more, dismissed, wording } = viewState;
    const focused = this.#root.activeElement;
    this.#panel.className = state === "matches" ? "" : state;
    this.#panel.ariaLabel = wording.title;
    // A screen reader announces each change of the summary, so it is only hidden visually while a check runs.
    if (state !== "checking") setText(this.#summary, formatSummary(viewState));
    for (const [part, text, visible] of [
      [this.#progress, wording.checking, state === "checking"],
      [this.#more, wording.more, more],
      [this.#undo, wording.undo, dismissed > 0],
      [this.#retry, wording.retry, state === "failed"],
    ] as const) {
      setText(part, visible ? text : "");
      part.hidden = !visible;
    }
    if (this.#rendered?.wording !== wording || JSON.stringify(this.#rendered.matches) !== JSON.stringify(matches)) {
      this.#renderMatches(matches, wording);
    }
    this.setBusy(state === "checking");
    setText(this.#notice, matches.length ? `${wording.found(matches.length)} ${wording.show}` : "");
    this.#updateNotice();
    if (focused && !this.#root.activeElement?.checkVisibility()) this.#summary.focus();
  }

  /** A patient who stays in the list keeps the keyboard's focus and an opened explanation. */
  #renderMatches(matches: RosterMatch[], wording: Wording): void {
    const getControls = (item: Element) => [...item.querySelectorAll<HTMLElement>("summary, button")];
    const previousItems = new Map(
      this.#rendered?.matches.map((match, index) => [getMatchKey(match), this.#list.children[index]]),
    );
    let focus: HTMLElement | undefined;
    const items = matches.map((match) => {
      const element = createMatchItem(match, wording, this.#actions);
      const previousItem = previousItems.get(getMatchKey(match));
      if (previousItem) {
        element.querySelector("details")?.toggleAttribute("open", previousItem.querySelector("[open]") !== null);
        focus ??= getControls(element)[getControls(previousItem).indexOf(this.#root.activeElement as HTMLElement)];
      }
      return element;
    });
    this.#list.replaceChildren(...items);
    this.#rendered = { matches, wording };
    focus?.focus();
  }
}
