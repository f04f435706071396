import type { ErrorKind } from "./generated/types.js";

/** Every error this package throws. Its message never holds a patient's value. */
export class SamePatientError extends Error {
  override readonly name = "SamePatientError";
  /** A stable name to branch on. */
  readonly kind: ErrorKind;
  /** The field, column or model path at fault. */
  readonly field: string | null;
  /** The row at fault, counted from zero. */
  readonly row: number | null;

  constructor(kind: ErrorKind, message: string, { field = null, row = null }: Partial<ErrorLocation> = {}) {
    super(message);
    this.kind = kind;
    this.field = field;
    this.row = row;
  }
}

interface ErrorLocation {
  field: string | null;
  row: number | null;
}

/** Called by the Rust glue. */
export function createError(error: ErrorLocation & { kind: ErrorKind; message: string }): SamePatientError {
  return new SamePatientError(error.kind, error.message, error);
}
