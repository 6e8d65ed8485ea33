// Turns places in the bundle into the author's own files and lines. The text of these functions is also put at the top
// of the bundle, so they use nothing else.

/**
 * @typedef {object} Places
 * @property {string[]} files
 * @property {string} lines An entry for each line, with `;` between. It has marks, `COLUMN,FILE,LINE`, with spaces between.
 * @property {number} skipped The lines of the bundle before the first entry.
 */

/**
 * @param {Places} places
 * @param {number} line From 1, after the skipped lines.
 * @param {number} column From 0.
 * @returns {string | undefined} `FILE:LINE`.
 */
export function locate(places, line, column) {
  const entry = line > 0 ? places.lines.split(";", line)[line - 1] : undefined;
  if (!entry) return undefined;
  const marks = entry.split(" ").map((mark) => mark.split(",").map(Number));
  const [, file, original] = marks.findLast(([start]) => start <= column) ?? marks[0];
  return `${places.files[file]}:${original}`;
}

/**
 * @param {string} trace
 * @param {Places} places
 * @returns {string}
 */
export function translate(trace, places) {
  const withoutGlue = trace.replace(/^.*[@/](base|initializer)\.js:\d+:\d+\n/gm, "");
  return withoutGlue.replace(
    /[^@\s]*bundle\.js:(\d+):(\d+)/g,
    (whole, line, column) => locate(places, line - places.skipped, column - 1) ?? whole,
  );
}

/**
 * In this engine, `stack` is a getter of `Error.prototype`.
 *
 * @param {Places} places
 * @returns {void}
 */
export function installTraces(places) {
  const own = Object.getOwnPropertyDescriptor(Error.prototype, "stack");
  Object.defineProperty(Error.prototype, "stack", {
    ...own,
    get() {
      return translate(own?.get?.call(this) ?? "", places);
    },
  });
}
