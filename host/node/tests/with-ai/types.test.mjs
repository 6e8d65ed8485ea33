import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

test("the installed types fit a strict program, as a module and as CommonJS", () => {
  const tsc = join(process.env.REPOSITORY, "host/node/node_modules/.bin/tsc");
  const flags = ["--strict", "--noEmit", "--module", "node20", "--types", "node"];
  for (const program of [["tests/with-ai/program.cts"], ["--skipLibCheck", "tests/with-ai/program.mts"]]) {
    const { stdout, status } = spawnSync(tsc, [...flags, ...program], { encoding: "utf8" });
    assert.deepEqual([stdout, status], ["", 0]);
  }
});
