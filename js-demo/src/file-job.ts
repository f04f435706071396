import type { FileRequest, FileResponse } from "./file-worker.js";

/** Each file gets its own worker, so that the engine's memory is released afterwards. */
export function deduplicateFile(request: FileRequest, signal?: AbortSignal): Promise<FileResponse> {
  const worker = new Worker(new URL("./file-worker.ts", import.meta.url), { type: "module" });
  return new Promise<FileResponse>((resolve, reject) => {
    signal?.addEventListener("abort", () => reject(signal.reason));
    worker.onmessage = ({ data }: MessageEvent<FileResponse>) => resolve(data);
    worker.onerror = () => resolve({ columns: [], error: "The engine did not start." });
    worker.postMessage(request);
  }).finally(() => worker.terminate());
}
