// The look-up endpoints of `samepatient serve`, answered by the same core through the npm package.

import { json } from "node:stream/consumers";
import { fhir, lookUp, Registry } from "samepatient";

export const SOURCES = ["roster", "lookup", "fhir"];

/** The routes of a server whose registry holds `records`, with its certain pairs linked. */
export function createServerRoutes(records) {
  const registry = new Registry({ actor: "test" });
  for (const record of records) registry.feed({ source: "clinic", ...record });
  registry.acceptCertain();
  return {
    async "/lookup"(request, response) {
      const options = Object.fromEntries(new URL(request.url, "http://localhost").searchParams);
      response.end(JSON.stringify(lookUp(registry, await json(request), { ...options, restricted: true })));
    },
    async "/fhir/Patient/$match"(request, response) {
      const include_relatives = request.headers.prefer === "include-relatives";
      const { status, resource } = fhir.match(registry, await json(request), { include_relatives });
      response.writeHead(status).end(JSON.stringify(resource));
    },
  };
}

/** Points the desk's element at one of `SOURCES`. It starts with the roster. */
export function selectSource(desk, source) {
  return desk.element.evaluate(async (it, name) => {
    const { fhirLookup, serverLookup } = await import("/element.js");
    it.lookup = { roster: null, lookup: serverLookup(""), fhir: fhirLookup("/fhir") }[name];
  }, source);
}
