/// <reference lib="esnext.disposable" preserve="true" />

export type { DedupeOptions, LinkOptions, SourcesOptions, TrainedModel, TrainOptions } from "./dedupe.js";
export { type InitOptions, init } from "./engine.js";
export { SamePatientError } from "./error.js";
export {
  collisionProbability,
  type EstimateOptions,
  estimate,
  nationalFigures,
  type UOptions,
  uProbability,
} from "./estimate.js";
export { evaluate, type Truth } from "./evaluate.js";
export * as fhir from "./fhir.js";
export { type FileTable, formatCsv, parseCsv, parseJsonLines } from "./files.js";
export type * from "./generated/types.js";
export * as hl7v2 from "./hl7v2.js";
export type { Entry, Fields, Identifier, PatientRecord, ReadSettings, TextRecord } from "./input.js";
export { type LookUpOptions, lookUp } from "./lookup.js";
export { Model } from "./model.js";
export type { Progress, ProgressOptions } from "./progress.js";
export {
  blockingKeys,
  type CompareOptions,
  compare,
  escapeCell,
  hashKey,
  matchKey,
  normalize,
  recognizeColumn,
} from "./record.js";
export {
  type CommandOptions,
  Registry,
  type RegistryCheckResult,
  type RegistryOptions,
} from "./registry.js";
export type {
  BatchResult,
  ClusterMetrics,
  DedupeResult,
  GoldenPatient,
  LinkResult,
  Pair,
  SampledPair,
  ScoredPair,
  SourcesResult,
} from "./result.js";
export { type CheckOptions, type RankOptions, Roster, type RosterOptions, rank } from "./roster.js";
export { dedupe, link, type RecordStream, train } from "./stream.js";
export type { Label, ReadColumn, RowId, RowPair } from "./table.js";
export { linkTokens, type TokenLinks, type TokenRow, tokenize } from "./tokens.js";
