// Makes one file of a project and its packages, and refuses what the engine cannot run.

import { readFileSync } from "node:fs";
import { isBuiltin, SourceMap } from "node:module";
import { installTraces, locate, translate } from "./trace.js";

/** @import { Message, Plugin } from "esbuild" */
/** @import { Places } from "./trace.js" */

/** A failure whose message is all that the author needs. */
export class BuildError extends Error {}

export const NO_PROPERTIES =
  "the engine has no \\p{…} in regular expressions. List the characters, or use another package.";

const esbuild = await import("esbuild").catch(() => undefined);

/**
 * A draft is a script, which takes the host's interfaces from `loader.js` and hands it the tools.
 *
 * @param {boolean} isDraft
 * @returns {Promise<{ code: string, places: Places, imports: string[] }>}
 */
export async function bundle(isDraft) {
  if (!esbuild) throw new BuildError("esbuild is not installed; add it to package.json");
  /** @type {Set<string>} */
  const imports = new Set();
  const draft = 'import { tools } from "./app.js"; globalThis.toolmoatDraft.tools = tools;';
  const built = await esbuild
    .build({
      ...(isDraft ? { stdin: { contents: draft, resolveDir: "." } } : { entryPoints: ["app.js"] }),
      bundle: true,
      format: "esm",
      external: ["toolmoat:*", "wasi:*"],
      plugins: isDraft ? [hostFromLoader(imports)] : [],
      sourcemap: "external",
      sourcesContent: false,
      outfile: "bundle.js",
      write: false,
      logLevel: "silent",
    })
    .catch((failure) => {
      throw failure.errors ? new BuildError(failure.errors.slice(0, 10).map(explain).join("\n")) : failure;
    });
  for (const warning of built.warnings) console.error(`warning: ${explain(warning)}`);
  const [map, body] = built.outputFiles.map((file) => file.text);
  const prelude = `{\n${locate}\n${translate}\n(${installTraces})(`;
  const places = placesOf(body, JSON.parse(map), prelude.split("\n").length);
  await refuseWhatTheEngineLacks(body, places);
  return { code: `${prelude}${JSON.stringify(places)});}\n${body}`, places, imports: [...imports].sort() };
}

/**
 * @param {Set<string>} imports Gains the name of each interface that the project imports.
 * @returns {Plugin}
 */
function hostFromLoader(imports) {
  return {
    name: "host",
    setup(build) {
      build.onResolve({ filter: /^(toolmoat|wasi):/ }, ({ path }) => ({ path, namespace: "host" }));
      build.onLoad({ filter: /./, namespace: "host" }, ({ path }) => {
        imports.add(path);
        return { contents: `module.exports = globalThis.toolmoatDraft.host[${JSON.stringify(path)}];` };
      });
    },
  };
}

/**
 * @param {Message} message
 * @returns {string}
 */
function explain({ text, location }) {
  const place = location ? `${location.file}:${location.line}: ` : "";
  const missing = text.match(/^Could not resolve "([^.].*)"$/)?.[1];
  if (!missing) return place + text;
  if (!isBuiltin(missing)) return `${place}${text}; add it to the dependencies in package.json`;
  return (
    `${place}"${missing}" is a module of Node, and a tool does not run on Node. Use the SDK's \`workspace\` and ` +
    "`commands`, `fetch`, or a package that works in a browser."
  );
}

/**
 * @param {string} body
 * @param {import("node:module").SourceMapPayload} payload
 * @param {number} skipped
 * @returns {Places}
 */
function placesOf(body, payload, skipped) {
  const [map, files] = [new SourceMap(payload), payload.sources];
  const lines = body.split("\n").map((text, line) => {
    const marks = [];
    for (let column = Math.max(text.search(/\S/), 0), last = ""; column < text.length; column++) {
      const entry = map.findEntry(line, column);
      if (!("originalSource" in entry)) break;
      const mark = `${files.indexOf(entry.originalSource)},${entry.originalLine + 1}`;
      if (mark !== last) marks.push(`${column},${mark}`);
      last = mark;
      // One mark a line is close enough in a package, and keeps the table small.
      if (entry.originalSource.includes("node_modules/")) break;
    }
    return marks.join(" ");
  });
  return {
    files: files.map((file) => file.replace(/^.*\/node_modules\//, "node_modules/")),
    lines: lines.join(";"),
    skipped,
  };
}

/**
 * Looks at the bundle and not at the sources, so that code which was left out does not count.
 *
 * @param {string} body
 * @param {Places} places
 * @returns {Promise<void>}
 */
async function refuseWhatTheEngineLacks(body, places) {
  const checked = await esbuild?.transform(body, {
    // esbuild overlooks `\p` inside a class, so it is asked for every literal whose flags allow `\p`.
    supported: { "regexp-sticky-and-unicode-flags": false, "regexp-set-notation": false },
    logOverride: { "unsupported-regexp": "warning" },
    logLevel: "silent",
  });
  const errors = (checked?.warnings ?? []).flatMap(({ id, location }) => {
    if (id !== "unsupported-regexp" || !location || !/\\[pP]\{/.test(location.lineText)) return [];
    return `${locate(places, location.line, location.column)}: ${NO_PROPERTIES}`;
  });
  const warned = new Set();
  for (const [index, text] of body.split("\n").entries()) {
    const column = text.search(/(?<![\w$."'`])Intl\.[A-Z]/);
    const place = column < 0 || /^\s*(\/\/|\/?\*)/.test(text) ? undefined : locate(places, index + 1, column);
    const file = place?.replace(/:\d+$/, "");
    if (!file || warned.has(file)) continue;
    warned.add(file);
    // A package often has it in a function that the tool never calls.
    if (file.startsWith("node_modules/")) console.error(`warning: ${place} uses Intl, which the engine lacks`);
    else if (!readFileSync(file, "utf8").includes("typeof Intl")) {
      errors.push(`${place}: the engine has no Intl. Format the value yourself, or check \`typeof Intl\` first.`);
    }
  }
  if (errors.length) throw new BuildError([...new Set(errors)].slice(0, 10).join("\n"));
}
