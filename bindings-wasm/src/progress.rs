//! Progress reports and cancellation for batch jobs, which run on the caller's thread.

use samepatient::Progress;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../../ts/progress.ts")]
extern "C" {
    /// Returns false to cancel the job.
    #[wasm_bindgen(js_name = reportProgress)]
    fn report_progress(stage: &str, fraction: f64) -> bool;
}

/// Creates a [`Progress`] that reports to the `onProgress` and obeys the `signal` of the current call.
pub fn create_progress() -> Progress {
    Progress::with_observer(|progress| {
        if !report_progress(progress.stage(), progress.fraction()) {
            progress.cancel();
        }
    })
}
