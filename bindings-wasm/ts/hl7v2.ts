import { checkOptionsObject, checkString } from "./convert.js";
import { getEngine } from "./engine.js";
import type { CommandOptions, Registry } from "./registry.js";

/** The result of one message. It holds no patient's value. */
export interface Response {
  status: "applied" | "unchanged" | "resent" | "stale" | "refused";
  code: "AA" | "AE" | "AR";
  /** Why it was refused or is stale; otherwise empty. */
  reason: string;
  /** The source that it wrote to, unless it was refused. */
  source: string | null;
  /** The ACK, in the message's character set and without MLLP framing. */
  acknowledgement: Uint8Array;
}

export interface MessageOptions extends Omit<CommandOptions, "reason"> {
  /** The only assigning authority accepted. An MRN without one is assigned to it. */
  source?: string | undefined;
}

/** Applies one ADT message. Store the registry's events before sending the acknowledgement. */
export function applyMessage(registry: Registry, message: Uint8Array | string, options?: MessageOptions): Response {
  const { source, ...commandOptions } = checkOptionsObject(options);
  const onlySource = source === undefined ? undefined : checkString(source, "The source");
  const [response, acknowledgement] = registry.handle
    .get()
    .hl7ApplyMessage(...registry.getContext(commandOptions), toBytes(message), onlySource);
  return { ...response, acknowledgement };
}

/** The messages of a file, without batch headers and trailers. */
export function splitBatch(file: Uint8Array | string): Uint8Array[] {
  return getEngine().hl7SplitBatch(toBytes(file));
}

function toBytes(message: Uint8Array | string): Uint8Array {
  return message instanceof Uint8Array ? message : new TextEncoder().encode(checkString(message, "A message"));
}
