// The entry point for Node. The build embeds the engine, so a bundled program needs no file beside it.

import engineBase64 from "samepatient:engine";
import { setEmbeddedEngine } from "./engine.js";

setEmbeddedEngine(() => Buffer.from(engineBase64, "base64"));

export * from "./index.js";
