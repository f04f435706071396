// The roster's measurements. They use nothing of Node's, so that Chromium runs the same code.

import { round, timeCalls } from "./timing.js";

/** @import { Report } from "./timing.js" */

const TRUTH = ["person", "household", "name_group"];
const STRANGER_INTERVAL = 20;
const MEMORY_CHECKS_PER_QUERY = 10;
const TYPED_FORM_COUNT = 200;
const RANKED_CANDIDATE_COUNT = 50;

const namesAndDate = ({ given, family, birth_date }) => ({ given, family, birth_date });
const wholeForm = ({ id, source, mrn, ...form }) => form;

/** What a clerk has typed on the way to a whole form. */
const INCOMPLETE_QUERIES = {
  "initial, 3 of family": ({ given, family }) => ({ given: given.slice(0, 1), family: family.slice(0, 3) }),
  "given, 2 of family": ({ given, family }) => ({ given, family: family.slice(0, 2) }),
  "both names": ({ given, family }) => ({ given, family }),
  "both names, year": ({ given, family, birth_date }) => ({
    given,
    family,
    birth_date: birth_date.slice(0, 4),
  }),
  "3 of given, family, month": ({ given, family, birth_date }) => ({
    given: given.slice(0, 3),
    family,
    birth_date: birth_date.slice(0, 7),
  }),
  "3 of given, 4 of family, date": ({ given, family, birth_date }) => ({
    given: given.slice(0, 3),
    family: family.slice(0, 4),
    birth_date,
  }),
  "3 of family, date": ({ family, birth_date }) => ({ family: family.slice(0, 3), birth_date }),
  phone: ({ phone }) => ({ phone }),
};

/**
 * The form after each keystroke.
 * @type {(row: Record<string, string>) => Record<string, string>[]}
 */
function listKeystrokes(row) {
  const form = {};
  return Object.entries(wholeForm(row)).flatMap(([field, value]) =>
    [...value].map((_, index) => ({ ...Object.assign(form, { [field]: value.slice(0, index + 1) }) })),
  );
}

/**
 * Keeps the first record of each person as the roster, up to `size`. Their other records are the returning patients.
 * One person in twenty stays off the roster, while their relatives are on it.
 */
export function splitFile(rows, size, queries) {
  const [records, returning, strangers, idOfPerson] = [[], [], [], new Map()];
  for (const row of rows) {
    const { person } = row;
    for (const column of TRUTH) delete row[column];
    if (Number(person) % STRANGER_INTERVAL === 0) strangers.push({ row });
    else if (idOfPerson.has(person)) returning.push({ row, id: idOfPerson.get(person) });
    else if (records.length < size) {
      idOfPerson.set(person, row.id);
      records.push(row);
    }
  }
  return { records, returning: returning.slice(0, queries), strangers: strangers.slice(0, queries) };
}

/** Warms up first. `runQuery` returns whether the outcome counts. */
function timeQueries(queries, runQuery) {
  queries.slice(0, 200).forEach(runQuery);
  return timeCalls(queries, runQuery);
}

function timeCall(work) {
  const start = performance.now();
  const result = work();
  return [result, round(performance.now() - start, 1)];
}

/** Builds the roster from records and gives its snapshot. */
function measureBuild({ Roster }, { records }, memory, report) {
  const [roster, build_ms] = timeCall(() => new Roster(records));
  const memory_mb = round(memory.buffer.byteLength / 1e6, 1);
  const [snapshot, save_ms] = timeCall(() => roster.save({ identifiers: true }));
  const plain_mb = round(roster.save().length / 1e6, 1);
  report({
    measure: "build",
    records: records.length,
    build_ms,
    memory_mb,
    save_ms,
    snapshot_mb: plain_mb,
    with_identifiers_mb: round(snapshot.length / 1e6, 1),
  });
  roster.free();
  return snapshot;
}

/** Needs a fresh engine, so that loading starts cold and `memory` has held nothing else. */
function measureChecks({ Roster, rank }, snapshot, { records, returning, strangers }, memory, report) {
  const megabytes = () => round(memory.buffer.byteLength / 1e6, 1);
  const [roster, ready_ms] = timeCall(() => {
    const loaded = Roster.load(snapshot);
    loaded.check(namesAndDate(returning[0].row));
    return loaded;
  });
  report({ measure: "load snapshot", ready_ms, memory_mb: megabytes() });

  const isFirst = (form, id) => roster.check(form).matches[0]?.id === id;
  const isWarned = (form) => roster.check(form).matches.some(({ grade }) => ["probable", "certain"].includes(grade));
  const firstByInput = {};
  for (const [input, form] of Object.entries({ "names and birth date": namesAndDate, "whole form": wholeForm })) {
    firstByInput[input] = timeQueries(returning, ({ row, id }) => isFirst(form(row), id));
    report({ measure: "right person first", input, ...firstByInput[input] });
    report({ measure: "stranger warned", input, ...timeQueries(strangers, ({ row }) => isWarned(form(row))) });
  }
  measureIncompleteQueries(roster, records, returning, report);
  const typed = returning.slice(0, TYPED_FORM_COUNT).map(({ row }) => row);
  report({ measure: "each keystroke", ...timeQueries(typed.flatMap(listKeystrokes), (form) => roster.check(form)) });
  const candidates = records.slice(0, RANKED_CANDIDATE_COUNT);
  report({ measure: "rank 50 candidates", ...timeCalls(typed, (row) => rank(wholeForm(row), candidates)) });

  const [before_mb, checks] = [megabytes(), MEMORY_CHECKS_PER_QUERY * returning.length];
  const builders = Object.values(INCOMPLETE_QUERIES);
  for (let index = 0; index < checks; index++) {
    roster.check(builders[index % builders.length](returning[index % returning.length].row));
  }
  report({ measure: "memory over checks", checks, before_mb, after_mb: megabytes() });
  roster.free();
  return firstByInput;
}

/**
 * A returning patient's values often differ from those on file, and a few letters fit more people than a check lists.
 * `share_if_on_file` leaves out the first cause: it counts only queries whose values are all filled in and on file.
 * `too_little` and `more` are the shares of all queries that miss because nobody was listed or the list was cut.
 * @type {(roster: import("samepatient").Roster, records: object[], returning: object[], report: Report) => void}
 */
function measureIncompleteQueries(roster, records, returning, report) {
  const recordsById = new Map(records.map((record) => [record.id, record]));
  const canonicalize = (row) => JSON.stringify(row).toLowerCase();
  for (const [input, buildQuery] of Object.entries(INCOMPLETE_QUERIES)) {
    const outcomes = [];
    const figures = timeCalls(returning, ({ row, id }) => {
      const { status, more, matches } = roster.check(buildQuery(row));
      const isListed = matches.some((match) => match.id === id);
      outcomes.push({ row, id, status, more, isListed });
      return isListed;
    });
    const getShare = (items, predicate) => round(items.filter(predicate).length / (items.length || 1));
    const isOnFile = ({ row, id }) =>
      Object.values(buildQuery(row)).every((value) => /[^-09]/.test(value)) &&
      canonicalize(buildQuery(row)) === canonicalize(buildQuery(recordsById.get(id)));
    report({
      measure: "right person listed",
      input,
      ...figures,
      share_if_on_file: getShare(outcomes.filter(isOnFile), ({ isListed }) => isListed),
      too_little: getShare(outcomes, ({ status }) => status === "too_little"),
      more: getShare(outcomes, ({ more, isListed }) => more && !isListed),
    });
  }
}

/** MiniSearch is slow enough to get a sample of the queries. */
function measureMiniSearch(MiniSearch, { records, returning }, firstByInput, report) {
  const fields = ["given", "family", "birth_date"];
  const compact = (row) => ({ id: row.id, ...namesAndDate(row), birth_date: row.birth_date.replaceAll("-", "") });
  const index = new MiniSearch({ fields, searchOptions: { fuzzy: 0.2 } });
  const [, build_ms] = timeCall(() => index.addAll(records.map(compact)));
  const isFirst = ({ row, id }) => index.search(fields.map((field) => compact(row)[field]).join(" "))[0]?.id === id;
  const outcome = timeQueries(returning.slice(0, 1000), isFirst);
  report({ engine: "MiniSearch", measure: "right person first", input: "names and birth date", ...outcome, build_ms });
  report({
    measure: "against MiniSearch",
    records: records.length,
    p99_times_faster: round(outcome.p99_ms / firstByInput["names and birth date"].p99_ms, 1),
    whole_form_first: firstByInput["whole form"].share,
  });
}

/** CDC RecordLinker's cases: of the queries it grades "match", the share whose roster row comes first. */
function measureCdc({ Roster }, rosterRows, queryRows, report) {
  const roster = new Roster(rosterRows);
  const queries = queryRows.filter((row) => row.published_grade === "match");
  const first = queries.filter(
    ({ about_id, published_grade, ...form }) => roster.check(form).matches[0]?.id === about_id,
  );
  report({
    measure: "right person first",
    input: "CDC cases",
    records: rosterRows.length,
    queries: queries.length,
    share: round(first.length / queries.length),
  });
  roster.free();
}

/** Loads a separate copy of the browser build, which runs in Node too, and catches its memory, which it keeps private. */
async function loadEngine({ dist, readWasm }, name) {
  const api = await import(new URL(`index.js?${name}`, dist));
  const { instantiate } = WebAssembly;
  let memory;
  WebAssembly.instantiate = async (...args) => {
    const result = await instantiate(...args);
    memory = (result.instance ?? result).exports.memory;
    return result;
  };
  await api.init({ wasm: await readWasm() });
  WebAssembly.instantiate = instantiate;
  return { api, memory };
}

export async function measureAll(host, data, report) {
  const writer = await loadEngine(host, "writer");
  const snapshot = measureBuild(writer.api, data, writer.memory, report);
  const reader = await loadEngine(host, "reader");
  const firstByInput = measureChecks(reader.api, snapshot, data, reader.memory, report);
  if (data.cdc) measureCdc(reader.api, ...data.cdc, report);
  if (data.withMiniSearch) measureMiniSearch((await import(host.miniSearch)).default, data, firstByInput, report);
}
