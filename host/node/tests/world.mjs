/** What the tests share: a directory with a policy, and a loopback server. */

import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";

export const PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";
export const SPIN = { ops: [{ op: "spin" }] };

export const guest = (name) => join(process.env.REPOSITORY, `guest-tools/target/wasm32-wasip2/debug/${name}.wasm`);
export const kinds = (outcome) => outcome.denials.map((denial) => denial.kind);

/** Runs a program in another Node, which has to end by itself. */
export function node(program, env = {}) {
  return promisify(execFile)(process.execPath, ["-e", program], { env: { ...process.env, ...env }, timeout: 120_000 });
}

/** A promise, and the function that resolves it. */
export function event() {
  let resolve;
  return [new Promise((given) => (resolve = given)), resolve];
}

/** A loopback server that remembers each request. It echoes the body, unless `respond` answers. */
export async function serve(t, respond) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    requests.push({ method: request.method, headers: request.headers, body });
    if (respond) return respond(response, body);
    response.setHeader("Content-Type", body.length > 0 ? "application/octet-stream" : "text/plain");
    response.end(body.length > 0 ? body : "hello");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** `policy` has every kind of tool. `desk` is a support desk, where tickets are untrusted and a refund needs a person. */
export async function world(t) {
  const [dir, site] = [mkdtempSync(join(tmpdir(), "toolmoat-node-")), await serve(t)];
  t.after(() => rmSync(dir, { recursive: true }));
  process.env.XDG_STATE_HOME = join(dir, "state");
  const put = (path, contents) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), contents);
    return join(dir, path);
  };
  put("ws/notes.md", "one\ntwo\n");
  put("ws/.env", "canary");
  put("ws/dot.png", Buffer.from(PICTURE, "base64"));
  for (const name of ["ada", "bo"]) put(`ws/customers/${name}/record`, `${name}'s street`);
  const write = (name, lines) => put(name, `version = 1\nworkspace.root = "ws"\naudit.path = "audit.jsonl"\n${lines}`);
  const policy = write(
    "toolmoat.toml",
    `limits.timeout = "2m"
     tools.files = { component = "builtin:files", read = ["."] }
     tools.command = { component = "builtin:command", read = ["."], commands = ["cat"] }
     tools.http = { component = "builtin:http", http = [{ url = "${site.url}", methods = ["GET", "POST"] }] }
     tools.hostile = { component = "${guest("hostile")}", only = ["process"] }`,
  );
  const desk = write(
    "desk.toml",
    `conversation.vars = ["customer"]
     flow.sensitive = ["customers/"]
     tools.files = { component = "builtin:files", read = ["customers/\${customer}"] }
     [tools.http]
     component = "builtin:http"
     http = [
       { url = "${site.url}/ticket", labels = ["untrusted"], when_tainted = "allow" },
       { url = "${site.url}/docs", labels = [] },
       { url = "${site.url}/mail", methods = ["POST"], labels = [], destinations."/to" = ["*@acme.test"] },
       { url = "${site.url}/refunds", methods = ["POST"], labels = [], ask = true },
     ]`,
  );
  const log = () =>
    readFileSync(join(dir, "audit.jsonl"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  const refund = (amount) => ({ url: `${site.url}/refunds`, method: "POST", body: String(amount) });
  return { dir, site, put, write, policy, desk, log, refund };
}
