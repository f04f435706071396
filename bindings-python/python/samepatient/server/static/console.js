// Keyboard shortcuts, drafts, the double-press guard and the sign-in link. Every page also works without this script.

const KEYS_OFF = "samepatient-keys-off";
const JUST_DECIDED = "samepatient-just-decided";
// Longer than a double click, and shorter than reading a pair.
const DECISION_DELAY_MS = 600;
const keysDialog = document.querySelector("#keys");
const keysOn = document.querySelector("#keys-on");

// Set once a form is sent, so that a second key press cannot act on a page that is already stale.
let isSubmitting = false;

function moveFocus(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const next = rows.indexOf(document.activeElement) + step;
  rows[Math.max(0, Math.min(rows.length - 1, next))]?.focus();
}

function pressShortcut(key) {
  // The page's own control comes after the header's, and wins.
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].findLast(
    (element) => element.getAttribute("aria-keyshortcuts") === key,
  );
  if (control instanceof HTMLInputElement) {
    control.focus();
    control.select();
  } else {
    control?.click();
  }
  return control !== undefined;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || keysDialog.open) return;
  if (event.target.matches("input:not([type=checkbox]), select")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.form?.id === "decision")) event.target.blur();
    return;
  }
  if (!keysOn.checked || isSubmitting) return;
  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") {
    moveFocus(key === "j" ? 1 : -1);
  } else if (!event.repeat && pressShortcut(key)) {
    // A held key repeats, and must not decide pairs that nobody saw.
    event.preventDefault();
  }
});

document.addEventListener("submit", (event) => {
  if (event.target.method === "dialog") return;
  if (isSubmitting || event.submitter?.ariaDisabled) {
    event.preventDefault();
    return;
  }
  isSubmitting = true;
  if (event.submitter?.hasAttribute("data-decides")) sessionStorage.setItem(JUST_DECIDED, "");
  if (event.target.id === "sign-out") sessionStorage.clear();
});
window.addEventListener("pageshow", () => {
  isSubmitting = false;
});

// The second half of a double click or double tap arrives on the next pair, which nobody has read yet.
function delayDecisions() {
  if (sessionStorage.getItem(JUST_DECIDED) === null) return;
  sessionStorage.removeItem(JUST_DECIDED);
  for (const button of document.querySelectorAll("[data-decides]")) {
    button.ariaDisabled = "true";
    setTimeout(() => button.removeAttribute("aria-disabled"), DECISION_DELAY_MS);
  }
}
delayDecisions();

// A draft stays in this tab until it is saved, so that it outlives a server restart or an expired session.
function restoreDrafts() {
  const getKey = (name) => `samepatient-draft ${document.body.dataset.user} ${name}`;
  const saved = document.querySelector("[data-saved-draft]")?.dataset.savedDraft;
  if (saved) sessionStorage.removeItem(getKey(saved));
  for (const input of document.querySelectorAll("[data-draft]")) {
    const key = getKey(input.dataset.draft);
    input.value = sessionStorage.getItem(key) ?? input.value;
    input.addEventListener("input", () => sessionStorage.setItem(key, input.value));
  }
}
restoreDrafts();

document.querySelector("#show-keys")?.addEventListener("click", () => keysDialog.showModal());
keysOn.checked = localStorage.getItem(KEYS_OFF) === null;
keysOn.addEventListener("change", () => {
  if (keysOn.checked) localStorage.removeItem(KEYS_OFF);
  else localStorage.setItem(KEYS_OFF, "");
});

function followSignInLink() {
  const form = document.querySelector("#sign-in");
  if (form === null || !location.hash.startsWith("#spc_")) return;
  // A hidden field keeps the browser from offering to save a code that works once.
  form.elements.secret.type = "hidden";
  form.elements.secret.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}
followSignInLink();
window.addEventListener("hashchange", followSignInLink);
