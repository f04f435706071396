import "samepatient/element";
import sampleText from "../../examples/patients.csv?raw";
import { initDesk } from "./desk.js";
import { deduplicateFile } from "./file-job.js";
import { initFileView } from "./file-view.js";
import { initRegistration } from "./registration.js";
import { initServerPanel } from "./server.js";
import { selectRoster } from "./source.js";

function showView(): void {
  const name = location.hash === "#file" ? "file" : "desk";
  for (const view of document.querySelectorAll<HTMLElement>("[data-view]")) view.hidden = view.dataset.view !== name;
  for (const link of document.querySelectorAll<HTMLAnchorElement>("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
}

addEventListener("hashchange", showView);
showView();
const sampleFile = new File([sampleText], "patients.csv");
initDesk(
  deduplicateFile({ file: sampleFile, encoding: "utf-8", settings: {} }).then(({ report, error }) =>
    report ? report.roster : Promise.reject(new Error(error)),
  ),
);
initRegistration();
initServerPanel();
initFileView(sampleFile, (records, fileName) => {
  selectRoster(Promise.resolve(records), `records from ${fileName}`);
  location.hash = "desk";
});
