// What `toolmoat build` and `toolmoat dev` run with Node, in a JavaScript project's directory. The command line carries
// these files, so they work with the SDK of any release.
//
//   final OUT   builds the component.
//   draft       writes `draft.js`, the project as one script, and `base.js`, a component's source that can run it.
//   base OUT    builds `base.js`.

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { BuildError, bundle, NO_PROPERTIES } from "./bundler.js";
import { translate } from "./trace.js";

// What `jco componentize` does, except that jco takes `wasi:keyvalue` for an old WASI and then picks an old engine.
const COMPONENTIZE = `
  import { readFileSync, writeFileSync } from "node:fs";
  import { componentize } from "@bytecodealliance/componentize-js";
  const [source, sourceName, witPath, out] = process.argv.slice(1);
  const features = { disableFeatures: ["fetch-event"], enableFeatures: ["clocks", "http", "random", "stdio"] };
  try {
    const built = await componentize(readFileSync(source, "utf8"), { sourceName, witPath, worldName: "tool", ...features });
    writeFileSync(out, built.component);
  } catch (error) {
    console.error(error);
    process.exit(1);
  }`;

/**
 * @param {string} name
 * @returns {string} The path of a file beside this one.
 */
function beside(name) {
  return fileURLToPath(new URL(name, import.meta.url));
}

/**
 * @param {string} source
 * @param {string} out
 * @param {(printed: string) => string} reword
 * @returns {void}
 */
function componentize(source, out, reword) {
  const args = ["--input-type=module", "--eval", COMPONENTIZE, source, basename(source), resolve("wit"), out];
  const done = spawnSync(process.execPath, args, { encoding: "utf8" });
  if (done.error) throw done.error;
  if (done.stderr.includes("ERR_MODULE_NOT_FOUND")) {
    throw new BuildError("jco is not installed; add @bytecodealliance/jco to package.json");
  }
  // The rest is a trace of componentize-js itself.
  if (done.status !== 0) throw new BuildError(reword(done.stderr.split(/^ {4}at |^Error: the `/m)[0]));
}

/**
 * @param {string} step
 * @param {string} out
 * @returns {Promise<void>}
 */
async function run(step, out) {
  if (step === "base") return componentize(beside("base.js"), out, String);
  const { code, places, imports } = await bundle(step === "draft");
  if (step === "draft") {
    const loader = readFileSync(beside("loader.js"), "utf8");
    const lines = imports.map((name, n) => `import * as host${n} from "${name}";\nhost["${name}"] = host${n};\n`);
    writeFileSync(beside("base.js"), loader + lines.join(""));
    return writeFileSync(beside("draft.js"), code);
  }
  writeFileSync(beside("bundle.js"), code);
  componentize(beside("bundle.js"), out, (printed) => {
    // A pattern that is put together at the top level fails only now.
    const advice = /property name in regular expression/.test(printed) ? NO_PROPERTIES : "";
    return translate(printed, places) + advice;
  });
}

try {
  await run(process.argv[2], process.argv[3]);
} catch (error) {
  console.error(error instanceof BuildError ? error.message : error);
  process.exitCode = 1;
}
