const CSS = `
/* Not on :host, where a site's own --accent passed to --samepatient-accent would form a cycle. */
section, .notice {
  --surface: var(--samepatient-surface, light-dark(#fff, #1c2127));
  --text: var(--samepatient-text, light-dark(#1b2430, #e8ecf1));
  --muted: var(--samepatient-muted, light-dark(#525e6e, #aab4c0));
  --border: var(--samepatient-border, light-dark(#d3d9e0, #414b57));
  --accent: var(--samepatient-accent, light-dark(#0b5cad, #86bdf5));
  --caution: var(--samepatient-caution, light-dark(#8f4a00, #f3b865));
  --failure: var(--samepatient-failure, light-dark(#b3261e, #ffa69e));
  --radius: var(--samepatient-radius, 8px);
  overflow-wrap: anywhere;
}
:host { display: block; }
:host([hidden]), [hidden] { display: none !important; }
* { box-sizing: border-box; margin: 0; }
.summary { font-weight: 600; outline: none; }
.none .summary { font-weight: inherit; }
.checking .summary { position: absolute; clip-path: inset(50%); }
.failed { padding: .75em 1em; border: 2px solid var(--failure); border-radius: var(--radius); background: var(--surface); color: var(--failure); }
.failed > button { margin-top: .6em; }
.matches { display: grid; gap: .75em; padding: 0; list-style: none; }
.matches:not(:empty), .note { margin-top: .6em; }
section.checking .matches { opacity: .85; }
.match {
  --tone: var(--accent);
  display: grid; gap: .5em; padding: .85em 1em;
  border: 1px solid var(--border); border-inline-start: 5px solid var(--tone); border-radius: var(--radius);
  background: var(--surface); color: var(--text);
}
.match.caution { --tone: var(--caution); border-inline-start-style: double; border-inline-start-width: 7px; }
.heading { display: flex; flex-wrap: wrap; gap: .15em .75em; align-items: baseline; justify-content: space-between; }
.name { font-size: 1.125em; font-weight: 700; }
.verdict { color: var(--tone); font-size: .875em; font-weight: 600; }
.caution .reason { color: var(--tone); font-weight: 600; }
dl { display: flex; flex-wrap: wrap; gap: .15em 1.1em; font-size: .9em; }
dl div { display: flex; gap: .4em; }
dt { color: var(--muted); flex: none; }
details { color: var(--muted); font-size: .9em; }
summary { width: fit-content; min-height: 24px; cursor: pointer; }
details ul { padding-inline-start: 1.2em; }
.actions { display: flex; flex-wrap: wrap; gap: .5em; }
button {
  padding: .45em .9em; border: 1px solid var(--muted); border-radius: var(--radius);
  background: var(--surface); color: var(--text); font: inherit; font-weight: 600; cursor: pointer;
}
.match:not(.caution) .use, .use.confirming { border-color: var(--tone); background: var(--tone); color: var(--surface); }
section { position: relative; scroll-margin-top: 1em; }
.notice {
  position: fixed; inset: .5em .5em auto; z-index: 1000; max-width: 32em; margin-inline: auto; padding: .7em 1em;
  border: 2px solid var(--caution); box-shadow: 0 2px 12px rgb(0 0 0 / .3);
}
section.checking .actions { opacity: .5; }
.undo { margin-top: .6em; }
:is(button, summary):focus-visible { outline: 3px solid var(--accent); outline-offset: 2px; }
`;

let sheet: CSSStyleSheet | undefined;

/** A constructed sheet, because a strict Content-Security-Policy refuses an inline style element. */
export function getStyleSheet(): CSSStyleSheet {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(CSS);
  }
  return sheet;
}
