import assert from "node:assert/strict";
import { test } from "node:test";
import { collisionProbability, dedupe, estimate, evaluate, Model, nationalFigures, uProbability } from "samepatient";

const child = (id, given) => ({ id, given, family: "Okafor", dob: "2016-04-09", sex: "F", zip: "02143", who: given });
const twins = [child("a", "Mia"), child("b", "Mia"), child("c", "Zoe")];

test("a key, a list and labelled pairs give the same evaluation", () => {
  const result = dedupe(twins, { model: Model.preset("tiered") });
  const labels = [
    { left: "a", right: "b", same: true },
    { left: "a", right: "c", same: false },
    { left: "b", right: "c", same: false },
  ];
  const byKey = evaluate(result, "who", { min_precision: 0.9 });
  assert.equal(byKey.links.false_links, 2);
  assert.deepEqual(byKey.shortfalls, ["precision is 0.333333, below 0.9"]);
  for (const truth of [[1, 1, 2], labels]) assert.deepEqual(evaluate(result, truth, { min_precision: 0.9 }), byKey);
  assert.throws(() => evaluate(result, "nobody"), { kind: "missing_column" });
  assert.throws(() => evaluate(result, [1]), { kind: "invalid_input" });
});

test("u comes from counts, from records and from the national figures", () => {
  assert.equal(uProbability(new Map(Object.entries({ LEE: 2, KIM: 2 }))).unbiased, 4 / 12);
  assert.throws(() => uProbability({ LEE: 2 }, { fuzy: true }), { kind: "invalid_input" });

  const found = estimate(Array.from({ length: 100 }, (_, row) => ({ family: row % 2 ? "Lee" : "Kim" })));
  assert.equal(found.fields[0].proposed_u, 4900 / 9900);
  assert.notEqual(found.model.fingerprint, Model.default().fingerprint);

  const u = Object.fromEntries(nationalFigures().map((figure) => [figure.field, figure.u]));
  assert.equal(
    collisionProbability(["surname", "dob"]).probability,
    collisionProbability([u.family, u.birth_date]).probability,
  );
});
