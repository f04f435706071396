// Makes the compiled engine smaller.

import binaryen from "binaryen";

/** Rust's panic entry points. In this build they format a message that nothing prints, and then trap. */
const PANICS = /^core(\[\w+\])?::(panicking::|.*_fail(ed)?$)/;

/** Optimizes a module that still has its function names. `isSizeCritical` favours size over speed. */
export function optimizeModule(bytes, isSizeCritical) {
  const module = binaryen.readBinary(bytes);
  for (let index = 0; index < module.getNumFunctions(); index++) {
    const func = module.getFunctionByIndex(index);
    const { name, body } = binaryen.getFunctionInfo(func);
    if (body && PANICS.test(name)) binaryen._BinaryenFunctionSetBody(func, module.unreachable());
  }
  binaryen.setOptimizeLevel(2);
  binaryen.setShrinkLevel(isSizeCritical ? 2 : 1);
  // Inlining every function that has one caller makes the code compress worse: 25 KB more after gzip.
  if (isSizeCritical) binaryen.setOneCallerInlineMaxSize(20);
  module.runPasses(["strip-debug", "strip-producers"]);
  module.optimize();
  if (isSizeCritical) module.optimize();
  const result = module.emitBinary();
  module.dispose();
  return result;
}
