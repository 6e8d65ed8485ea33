// Under Node a tool is a plain function, and the workspace is the current directory.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { countWords } from "./app.js";

test("it counts lines and words", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "tool-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const path = join(dir, "notes.md");
  writeFileSync(path, "one two\nthree\n");
  assert.deepEqual(await countWords({ path }), { lines: 2, words: 3 });
});

test("a missing file is an error for the model to read", async () => {
  await assert.rejects(countWords({ path: "absent.md" }), { kind: "not-found" });
});
