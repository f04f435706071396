import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./project.js";

/** The fenced blocks of a page. A block whose first line is a comment with a file name has that `name`. */
export function readSnippets(page) {
  const blocks = readFileSync(join(ROOT, page), "utf8").matchAll(/(<!-- not run.*\n)?^```(\w+)\n([\s\S]*?)^```/gm);
  return [...blocks]
    .filter(([, notRun]) => !notRun)
    .map(([, , language, code]) => ({ language, code, name: code.match(/^\/\/ (\w+\.jsx?)\n/)?.[1] }));
}
