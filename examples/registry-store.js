// Keeps a Registry in a directory, for one process at a time: a snapshot, and a file for each later command.
// A database does the same with one table of (position, bytes) whose key is the position.

import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { Registry } from "samepatient";

/** Opens the registry in a directory, or starts one there. */
export function openRegistry(directory, options) {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const registry = new Registry(options);
  // Each file is named by the position that its bytes start at, so the snapshot is 0.
  const listPositions = () =>
    readdirSync(directory)
      .filter((name) => /^\d+$/.test(name))
      .map(Number);
  for (const position of listPositions().sort((first, second) => first - second)) {
    if (position >= registry.position) registry.apply(readFileSync(join(directory, String(position))));
  }

  /** Replaces all the files by one, which opens faster and holds no erased value. */
  function compact() {
    writeAtomically(directory, 0, registry.snapshot());
    for (const position of listPositions().filter(Boolean)) rmSync(join(directory, String(position)));
  }

  // An erasure's own file starts before its position, so it too counts until a compaction removes it.
  const hasErasedValues = () =>
    listPositions().some((position) => position > 0 && position < registry.lastErasurePosition);
  if (hasErasedValues()) compact();

  return {
    registry,

    /** Runs commands. Their events are on disk when this returns; if they cannot be, the commands are rolled back. */
    commit(commands) {
      const position = registry.position;
      let result;
      try {
        result = commands(registry);
        if (registry.position > position) writeAtomically(directory, position, registry.eventsSince(position));
      } catch (error) {
        registry.rewind(position);
        throw error;
      }
      if (registry.lastErasurePosition > position) compact();
      return result;
    },

    compact,
  };
}

/** The file appears whole or not at all, and only its owner can read it. */
function writeAtomically(directory, position, bytes) {
  const draft = join(directory, "draft");
  writeFileSync(draft, bytes, { mode: 0o600, flush: true });
  renameSync(draft, join(directory, String(position)));
  if (process.platform === "win32") return;
  const descriptor = openSync(directory, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
