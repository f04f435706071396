// Runs one case of fixtures/. It imports nothing, so that Node and the browser run the same code.

function parseModel({ Model }, model) {
  if (model === undefined) return undefined;
  return typeof model === "string" ? Model.preset(model) : Model.fromJson(model);
}

const OPERATIONS = {
  normalize: (api, { record, ...settings }) => api.normalize(record, settings),
  match_key: (api, { record, ...settings }) => api.matchKey(record, settings),
  hash_key: (api, { key, secret }) => api.hashKey(key, secret),
  blocking_keys: (api, { record, ...options }) => api.blockingKeys(record, options),
  compare: (api, { a, b, ...options }) => ({ ...api.compare(a, b, options) }),
  model: (api, { model = api.Model.default() }) => ({ fingerprint: model.fingerprint }),
  u_probability: (api, { counts, ...options }) => api.uProbability(counts, options),
  estimate: (api, { records, ...options }) => api.estimate(records, options),
  evaluate: (api, { records, truth, ...options }) => api.evaluate(api.dedupe(records, options), truth),
  fhir_read: (api, { resource }) => api.fhir.toRecords(resource),
  fhir_write: (api, { record, ...settings }) => api.fhir.toPatient(record, settings),
  fhir_exchange({ Registry, fhir, hl7v2 }, { settings, requests }) {
    const registry = new Registry({ actor: "fixture" });
    registry.configure(settings);
    return requests.map(({ call, identifier, patient, request, parameters, message, ...options }) =>
      call === "hl7"
        ? hl7v2.applyMessage(registry, message, options)
        : fhir[call](registry, ...[identifier, patient, request, parameters].filter(Boolean), options),
    );
  },
  roster({ Roster }, { records, record, changes = [], reload, limit, exclude, ...options }) {
    const roster = new Roster(records, options);
    for (const [method, argument] of changes) roster[method](argument);
    return (reload ? Roster.load(roster.save(reload)) : roster).check(record, { limit, exclude });
  },
  rank: (api, { record, records, ...options }) => api.rank(record, records, options),
  dedupe(api, { records, ...options }) {
    const { patient_ids, review } = api.dedupe(records, options);
    return { patients: patient_ids.map((id) => patient_ids.indexOf(id)), reviews: review.length };
  },
};

/** What the package answers, as `{output}` or `{error, error_field}`. */
export function runCase(api, { operation, input }) {
  const run = OPERATIONS[operation];
  if (!run) throw new Error(`Unknown operation: ${operation}`);
  // An HL7 acknowledgement holds the time, which must be equal in Node and in the browser.
  const { now } = Date;
  Date.now = () => Date.UTC(2027, 0, 1);
  try {
    return { output: run(api, "model" in input ? { ...input, model: parseModel(api, input.model) } : input) };
  } catch (error) {
    if (!(error instanceof api.SamePatientError)) throw error;
    return { error: error.kind, error_field: error.field };
  } finally {
    Date.now = now;
  }
}
