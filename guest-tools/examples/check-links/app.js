// Finds the web links in a document that no longer lead anywhere.

import * as z from "zod";
import { context, exportTools, tool, workspace } from "./toolmoat-sdk/index.js";

/** A link ends at a space, a quote, a bar or a bracket, but for parentheses that it opened itself. */
const LINK = /https?:\/\/(?:[^\s<>"'`“”‘’«»|()[\]]|\([^\s<>"'`()]*\))+/g;
/** Links that one call checks. With a second try and a redirect for each, they fit the default `requests` limit. */
const PAGE = 25;
const MAX_REDIRECTS = 10;
/** Milliseconds that one link may take, unless that is over a third of the call. */
const PATIENCE = 10_000;

/**
 * Each distinct link, with the line on which it first stands.
 *
 * @param {string} text
 * @returns {{ url: string, line: number }[]}
 */
function findLinks(text) {
  /** @type {Map<string, number>} */
  const lines = new Map();
  text.split("\n").forEach((line, index) => {
    for (const [link] of line.matchAll(LINK)) {
      const url = link.replace(/#.*|[.,;:!?*]+$/, "").replaceAll("&amp;", "&");
      if (!lines.has(url)) lines.set(url, index + 1);
    }
  });
  return [...lines].map(([url, line]) => ({ url, line }));
}

/**
 * The status at the end of any redirects, which `fetch` may leave to its caller in this engine.
 *
 * @param {string} url
 * @param {string} method
 * @returns {Promise<number>}
 */
async function statusOf(url, method) {
  let next = new URL(url);
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await fetch(next.href, { method });
    // A request is under way until its body has been read, and the host allows only so many at once.
    // A page that works is left unread, as it may be large, and there is at most one for each link.
    if (!response.ok) await response.arrayBuffer();
    const { status, headers } = response;
    const location = status >= 300 && status < 400 && headers.get("location");
    if (!location) return status;
    next = new URL(location, next);
  }
  throw new Error(`more than ${MAX_REDIRECTS} redirects`);
}

/**
 * @param {string} url
 * @returns {Promise<string | undefined>}
 */
async function problemWith(url) {
  try {
    let status = await statusOf(url, "HEAD");
    // Some servers refuse HEAD for pages that they have.
    if (status >= 400) status = await statusOf(url, "GET");
    return status >= 400 ? `status ${status}` : undefined;
  } catch (error) {
    return `not reached: ${error instanceof Error ? error.message : error}`;
  }
}

/**
 * @param {string} url
 * @param {number} patience In milliseconds.
 * @returns {Promise<string | undefined>}
 */
function problemWithin(url, patience) {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(`no answer in ${Math.round(patience / 1000)} s`), patience);
    problemWith(url).then((problem) => {
      clearTimeout(timer);
      resolve(problem);
    });
  });
}

tool(
  {
    name: "check_links",
    title: "Check a document's links",
    description: `Requests the web links in a text or Markdown file, up to ${PAGE} a call, and lists those that fail.`,
    input: z.object({
      path: z.string().describe("The file, relative to the workspace root."),
      skip: z.int().min(0).default(0).describe("How many links to pass over: the `next` of the call before."),
    }),
    output: z.object({
      checked: z.int(),
      broken: z.array(z.object({ url: z.string(), line: z.int(), problem: z.string() })),
      next: z.int().optional().describe("If links remain, the `skip` with which to go on."),
    }),
    readOnly: true,
    needs: ["read", "http"],
  },
  async ({ path, skip }) => {
    const links = findLinks(workspace.readText(path));
    const page = links.slice(skip, skip + PAGE);
    const patience = Math.min(PATIENCE, context.timeLeft() / 3);
    const broken = [];
    let checked = 0;
    for (const link of page) {
      if (checked > 0 && context.timeLeft() < 1.5 * patience) break;
      const problem = await problemWithin(link.url, patience);
      if (problem) broken.push({ ...link, problem });
      context.progress(++checked, page.length);
    }
    return { checked, broken, next: skip + checked < links.length ? skip + checked : undefined };
  },
);

export const tools = exportTools({ wants: { read: ["."], http: [{ url: "https://*" }, { url: "http://*" }] } });
