// A registration form with the element on it, served under the strict policy.

import { after, before } from "node:test";
import { launchBrowser, openPage, startServer } from "./browser.js";
import { DIST } from "./project.js";

const HOME = { street: "418 Larkspur Avenue", city: "Somerville", postal_code: "02143", phone: "617-402-7718" };

export const CATHY = {
  id: "1",
  mrn: "4471902",
  given: "Cathy",
  family: "Nguyen",
  birth_date: "1984-03-11",
  sex: "F",
  ssn: "536-90-4821",
  phone: "617-402-3318",
  email: "cnguyen@mailbox.org",
};
export const JAYDEN = { id: "2", given: "Jayden", family: "Brooks", birth_date: "2017-02-20", sex: "M", ...HOME };
export const PATIENTS = [CATHY, JAYDEN];
export const KATHY = { first_name: "Kathy", last_name: "Nguyen", dob: "1984-03-11" };
export const KAYDEN = {
  first_name: "Kayden",
  last_name: "Brooks",
  dob: "2017-02-20",
  phone: HOME.phone,
  street: HOME.street,
  zip: HOME.postal_code,
};
export const STRANGER = { first_name: "Ottoline", last_name: "Vandersloot", dob: "1939-08-27" };

const CONTROLS = ["first_name", "last_name", "dob", "phone", "street", "zip"]
  .map((name) => `<label>${name} <input name="${name}"></label>`)
  .join("");

function createPage(controls, attributes) {
  return `<!doctype html><html lang="en"><title>Register</title><script type="module" src="/element.js"></script>
    <main><h1>Register</h1><form id="form" action="/registered.html">${controls}
    <samepatient-check ${attributes}></samepatient-check><button>Register</button></form></main></html>`;
}

/** Call at the top of a test file. The function it returns opens a desk. */
export function setUpDeskTests() {
  let browser;
  before(async () => {
    browser = await launchBrowser();
  });
  after(() => browser.close());

  return async (
    t,
    { controls = CONTROLS, attributes = 'roster="/patients.json"', routes, policy, ...options } = {},
  ) => {
    const files = {
      "/index.html": createPage(controls, attributes),
      "/patients.json": JSON.stringify(PATIENTS),
      "/registered.html": "Done",
    };
    const site = await startServer(DIST, { routes: { ...files, ...routes }, policy });
    t.after(site.close);
    const page = await openPage(t, browser, site.url, options);
    const element = page.locator("samepatient-check");
    await page.evaluate(() => {
      globalThis.events = [];
      for (const name of ["use", "dismiss"]) {
        document.addEventListener(`samepatient-${name}`, ({ detail }) => events.push([name, detail.id]));
      }
      document.addEventListener("samepatient-error", ({ detail }) => {
        globalThis.lastError = { kind: detail.kind, field: detail.field, message: detail.message };
      });
    });
    const waitForState = (state) =>
      page.waitForFunction((expected) => document.querySelector("samepatient-check").state === expected, state);
    return {
      page,
      site,
      element,
      waitForState,
      async fill(values, state) {
        for (const [name, value] of Object.entries(values)) await page.locator(`[name="${name}"]`).fill(value);
        if (state) await waitForState(state);
      },
      getText: () => element.locator("section").innerText(),
      getButton: (name) => element.getByRole("button", { name }),
      getEvents: () => page.evaluate(() => events),
      getLastError: () => page.evaluate(() => globalThis.lastError),
    };
  };
}
