import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { fhir } from "samepatient";
import { assertAccessible } from "./support/browser.js";
import { CATHY, KATHY, PATIENTS, STRANGER, setUpDeskTests } from "./support/desk.js";

const openDesk = setUpDeskTests();
const respondWithError = (_request, response) => response.writeHead(500).end();

async function assertNoCheckWasMade(desk) {
  await desk.waitForState("failed");
  assert.match(await desk.getText(), /^No duplicate check was made/);
  assert.equal(await desk.element.evaluate((it) => it.result), null);
}

test("a look-up is called only when there is enough, and its answer is ranked here", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.element.evaluate((it, patients) => {
    globalThis.requests = [];
    it.lookup = async (record) => {
      requests.push(record);
      return patients.toReversed().map((patient) => ({ ...patient, ward: "B" }));
    };
  }, PATIENTS);
  await desk.fill({ first_name: "K" }, "too_little");
  assert.deepEqual(await desk.page.evaluate(() => requests), []);
  await desk.fill(KATHY, "matches");
  assert.deepEqual(await desk.element.evaluate((it) => it.result.matches.map(({ id }) => id)), ["1"]);
  assert.deepEqual(await desk.page.evaluate(() => requests.at(-1)), {
    given: "Kathy",
    family: "Nguyen",
    birth_date: "1984-03-11",
  });
});

test("a slow answer to earlier typing is aborted and dropped", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.element.evaluate((it, patients) => {
    it.lookup = (record, { signal }) =>
      record.given === "Ottoline" ? new Promise((answer) => Object.assign(globalThis, { answer, signal })) : patients;
  }, PATIENTS);
  await desk.fill(STRANGER);
  await desk.page.waitForFunction(() => globalThis.answer);
  await desk.element.getByText("Checking for this patient").waitFor();
  await desk.fill(KATHY, "matches");
  assert.equal(await desk.page.evaluate(() => signal.aborted), true);
  await desk.page.evaluate(async () => {
    answer([]);
    await new Promise((resolve) => setTimeout(resolve, 100));
  });
  assert.match(await desk.getText(), /Cathy/);
});

test("a look-up that throws, times out or returns an invalid response is never 'no duplicates'", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.fill(KATHY);
  for (const fault of ["throws", "nothing", "object", "outcome", "strings", "unnumbered", "hangs"]) {
    await desk.element.evaluate((it) => {
      it.lookup = () => [];
    });
    await desk.waitForState("none");
    await desk.element.evaluate((it, name) => {
      if (name === "hangs") it.setAttribute("timeout", "300");
      it.lookup = {
        throws: (record) => Promise.reject(new Error(`no answer for ${record.family}`)),
        nothing: () => undefined,
        object: () => ({ error: "signed out" }),
        outcome: () => ({ resourceType: "OperationOutcome" }),
        strings: () => ["Nguyen"],
        unnumbered: (record) => [record],
        hangs: () => new Promise(() => {}),
      }[name];
    }, fault);
    await assertNoCheckWasMade(desk);
  }
  assert.doesNotMatch(desk.page.errors.join(), /Nguyen/);
  await assertAccessible(desk.page);
  await desk.page.getByRole("button", { name: "Register" }).click();
  await desk.page.waitForURL(/registered/);
});

for (const [broken, answer] of [
  ["/worker.js", respondWithError],
  ["/element.wasm", respondWithError],
  ["/patients.json", respondWithError],
  ["/patients.json", (_request, response) => response.end("<html>Please sign in</html>")],
]) {
  test(`with ${broken} ${answer === respondWithError ? "down" : "wrong"} it says so, and recovers on request`, async (t) => {
    const desk = await openDesk(t, { routes: { [broken]: answer } });
    await desk.fill(KATHY);
    await assertNoCheckWasMade(desk);
    desk.site.routes[broken] = broken === "/patients.json" ? JSON.stringify(PATIENTS) : undefined;
    await desk.getButton("Try again").click();
    await desk.waitForState("matches");
  });
}

test("a policy that forbids WebAssembly is named as the cause", async (t) => {
  const desk = await openDesk(t, { policy: "default-src 'self'" });
  await desk.fill(KATHY);
  await assertNoCheckWasMade(desk);
  assert.match((await desk.getLastError()).message, /wasm-unsafe-eval/);
});

test("a roster that arrives after the timeout is used as soon as it does", async (t) => {
  const desk = await openDesk(t, { attributes: "" });
  await desk.fill(KATHY, "failed");
  await desk.element.evaluate((it) => {
    it.setAttribute("timeout", "300");
    it.roster = new Promise((resolveRoster) => Object.assign(globalThis, { resolveRoster }));
  });
  await assertNoCheckWasMade(desk);
  await desk.page.evaluate((patients) => resolveRoster(patients), PATIENTS);
  await desk.waitForState("matches");
});

test("fhirLookup asks $match, and distinguishes 'too little' from a failure", async (t) => {
  let requests;
  let reply = [
    200,
    { resourceType: "Bundle", type: "searchset", entry: [{ resource: { ...fhir.toPatient(CATHY), id: "p7" } }] },
  ];
  const routes = {
    async "/fhir/Patient/$match"(request, response) {
      requests = { authorization: request.headers.authorization, body: await json(request) };
      response.writeHead(reply[0]).end(JSON.stringify(reply[1]));
    },
  };
  const desk = await openDesk(t, { attributes: 'date-order="mdy"', routes });
  await desk.element.evaluate(async (it) => {
    const { fhirLookup } = await import("/element.js");
    it.lookup = fhirLookup("/fhir/", { headers: () => ({ Authorization: "Bearer desk" }) });
  });
  await desk.fill({ ...KATHY, dob: "03/11/1984" }, "matches");
  assert.equal(requests.authorization, "Bearer desk");
  assert.equal(requests.body.parameter[0].resource.birthDate, "1984-03-11");
  await desk.getButton("Use this patient").click();
  assert.deepEqual(await desk.getEvents(), [["use", "p7"]]);

  const stateAfter = (...answer) => {
    reply = answer;
    return desk.element.evaluate((it) => it.check().then(() => it.state));
  };
  const outcome = (code) => ({ resourceType: "OperationOutcome", issue: [{ severity: "error", code }] });
  assert.equal(await stateAfter(200, { resourceType: "Bundle", type: "searchset" }), "none");
  assert.equal(await stateAfter(400, outcome("required")), "too_little");
  assert.equal(await stateAfter(400, outcome("invalid")), "failed");
  assert.equal(await stateAfter(401, outcome("login")), "failed");
  assert.equal(await stateAfter(200, { resourceType: "Bundle", entry: [{ resource: outcome("timeout") }] }), "failed");
});
