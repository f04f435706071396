// Connects the engine's progress reports to the `onProgress` and `signal` of the current call.

/** The state of a running job. */
export interface Progress {
  /** `receiving` while a stream is consumed, then `reading`, `blocking`, `training`, `scoring` and `clustering`. */
  stage: string;
  /** The approximate completed fraction of the matching, from 0 to 1. It is 0 during `receiving`. */
  fraction: number;
  /** The number of records received so far. */
  rows: number;
}

export interface ProgressOptions {
  /** Cancels the job, which then throws the signal's `reason`. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

const MIN_REPORTED_INCREMENT = 0.01;

let listener: ((stage: string, fraction: number) => boolean) | undefined;

/** Called by the Rust glue. Returns false to cancel the job. */
export function reportProgress(stage: string, fraction: number): boolean {
  return listener?.(stage, fraction) ?? true;
}

/** Runs the synchronous engine call `job` on `rows` records. */
export function runWithProgress<Result>(
  { signal, onProgress }: ProgressOptions,
  rows: number,
  job: () => Result,
): Result {
  signal?.throwIfAborted();
  const outerListener = listener;
  let last: Progress | undefined;
  let failure: { cause: unknown } | undefined;
  listener = (stage, fraction) => {
    // An exception must not unwind through WebAssembly frames, which would leak their memory.
    try {
      if (!failure && (stage !== last?.stage || fraction >= last.fraction + MIN_REPORTED_INCREMENT)) {
        last = { stage, fraction: Math.max(fraction, last?.fraction ?? 0), rows };
        onProgress?.({ ...last });
      }
      signal?.throwIfAborted();
    } catch (cause) {
      failure ??= { cause };
    }
    return !failure;
  };
  try {
    return job();
  } catch (error) {
    throw failure ? failure.cause : error;
  } finally {
    listener = outerListener;
  }
}
