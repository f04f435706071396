// Builds the npm package into bindings-wasm/dist.
//   --dev      an unoptimized engine, which compiles much faster
//   --ts-only  keep the engine and generated types of the last build

import { createHash } from "node:crypto";
import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import {
  installNodePackages,
  installWasmBindgen,
  installWasmTarget,
  ROOT,
  readOutput,
  runCommand,
  TARGET,
} from "./toolchain.js";

const SOURCE = join(ROOT, "bindings-wasm", "ts");
const GENERATED = join(SOURCE, "generated");
const DIST = join(ROOT, "bindings-wasm", "dist");
const NO_MODULE_URL = { "import.meta.url": "undefined" };

/** Compiles the crate into generated/<name>.js and <name>_bg.wasm. */
async function buildEngine(name, profile, features = []) {
  const selection = ["-p", "samepatient-wasm", "--target", TARGET, "--profile", profile, ...features];
  runCommand("cargo", ["build", ...selection]);
  const { target_directory } = JSON.parse(readOutput("cargo", ["metadata", "--no-deps", "--format-version", "1"]));
  const compiled = join(target_directory, TARGET, profile, "samepatient_wasm.wasm");

  const stamp = join(GENERATED, `${name}.sha256`);
  const digest = createHash("sha256").update(readFileSync(compiled)).digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;
  rmSync(stamp, { force: true });
  const outputFlags = ["--out-dir", GENERATED, "--out-name", name];
  runCommand(installWasmBindgen(), [compiled, "--target", "web", "--omit-default-module-path", ...outputFlags]);
  if (profile !== "wasm-dev") {
    const { optimizeModule } = await import("./shrink.js");
    const engine = join(GENERATED, `${name}_bg.wasm`);
    writeFileSync(engine, optimizeModule(readFileSync(engine), profile === "wasm-element"));
  }
  writeFileSync(stamp, digest);
}

function generateTypes() {
  const example = ["-p", "samepatient-wasm", "--example", "types", "--features", "typescript"];
  writeFileSync(join(GENERATED, "types.ts"), readOutput("cargo", ["run", "--profile", "wasm-dev", ...example]));
}

/** Gives the element's worker the glue of its own, smaller engine. */
const elementGlue = {
  name: "element-glue",
  setup: ({ onResolve }) =>
    onResolve({ filter: /generated\/glue\.js$/ }, () => ({ path: join(GENERATED, "element.js") })),
};

const embeddedEngine = {
  name: "embedded-engine",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^samepatient:engine$/ }, () => ({ path: join(GENERATED, "glue_bg.wasm") })),
};

async function bundleScripts() {
  const { build } = await import("esbuild");
  const shared = { bundle: true, target: "es2022", logLevel: "warning" };
  const browser = { ...shared, outdir: DIST, minify: true };
  const modules = { index: join(SOURCE, "index.ts"), element: join(SOURCE, "element", "index.ts") };
  await build({ ...browser, entryPoints: modules, format: "esm" });
  // The worker imports nothing and is told where the engine is, so any bundler can treat it as a plain asset.
  await build({
    ...browser,
    entryPoints: [join(SOURCE, "element", "worker.ts")],
    define: NO_MODULE_URL,
    plugins: [elementGlue],
  });
  await build({
    ...shared,
    entryPoints: [join(SOURCE, "node.ts")],
    outfile: join(DIST, "node.cjs"),
    platform: "node",
    target: "node26",
    define: NO_MODULE_URL,
    loader: { ".wasm": "base64" },
    plugins: [embeddedEngine],
  });
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  await build({
    ...shared,
    entryPoints: [join(SOURCE, "cli", "main.ts")],
    outfile: join(DIST, "cli.js"),
    platform: "node",
    target: "node26",
    format: "esm",
    define: { PACKAGE_VERSION: JSON.stringify(version) },
  });
  // `import` and `require` share one engine, so a Model made through either works with both.
  writeFileSync(join(DIST, "node.js"), 'export * from "./node.cjs";\n');
  copyFileSync(join(GENERATED, "glue_bg.wasm"), join(DIST, "samepatient.wasm"));
  copyFileSync(join(GENERATED, "element_bg.wasm"), join(DIST, "element.wasm"));
}

function declareTypes() {
  const compiler = join(ROOT, "node_modules", "typescript", "bin", "tsc");
  runCommand(process.execPath, [compiler, "-p", "bindings-wasm", "--emitDeclarationOnly"]);
  cpSync(join(DIST, "types"), join(DIST, "types-cjs"), { recursive: true });
  writeFileSync(join(DIST, "types-cjs", "package.json"), '{ "type": "commonjs" }\n');
}

const { values: flags } = parseArgs({ options: { dev: { type: "boolean" }, "ts-only": { type: "boolean" } } });
try {
  installNodePackages();
  if (!flags["ts-only"]) {
    installWasmTarget();
    mkdirSync(GENERATED, { recursive: true });
    await buildEngine("glue", flags.dev ? "wasm-dev" : "wasm");
    if (flags.dev) await buildEngine("element", "wasm-dev");
    else await buildEngine("element", "wasm-element", ["--no-default-features"]);
    generateTypes();
  }
  rmSync(DIST, { recursive: true, force: true });
  await bundleScripts();
  declareTypes();
} catch (error) {
  console.error(`The build failed. ${error.message}`);
  process.exit(1);
}
