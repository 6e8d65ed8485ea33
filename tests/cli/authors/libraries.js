// Tools that use ordinary packages.

import { compareVersions } from "compare-versions";
import { parse } from "yaml";
import * as z from "zod";
import { tool } from "./toolmoat-sdk/index.js";

const description = "A probe.";

tool({ name: "newest", description, input: z.object({ yaml: z.string() }) }, ({ yaml }) => {
  return parse(yaml).versions.sort(compareVersions).at(-1);
});

tool({ name: "share", description, input: z.object({ total: z.int(), people: z.int() }) }, ({ total, people }) => {
  return String(BigInt(total) / BigInt(people));
});
