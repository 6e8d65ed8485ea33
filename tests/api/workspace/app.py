"""A tool that does everyday file work with Python's standard library, and reports what it saw."""

import glob
import json
import os
import shutil
import tempfile
from pathlib import Path

from wit_world import exports
from wit_world.exports import tools


def tidy() -> dict[str, object]:
    walked = sorted(os.path.join(top, name) for top, _, names in os.walk("/") for name in names)
    os.makedirs("/out/a/b", exist_ok=True)
    shutil.copyfile("/docs/guide.md", "/out/a/b/guide.md")
    with open("/out/a/b/guide.md", "a", encoding="utf-8") as file:
        file.write(" and more")
    with tempfile.NamedTemporaryFile("w", dir="/out", delete=False) as draft:
        draft.write(Path("/out/a/b/guide.md").read_text(encoding="utf-8"))
    os.replace(draft.name, "/out/report.md")
    shutil.rmtree("/out/a")
    return {
        "walked": walked,
        "globbed": sorted(glob.glob("/**/*.md", recursive=True)),
        "real": os.path.realpath("/docs/alias"),
        "system": os.path.exists("/etc/localtime"),
    }


class Tools(exports.Tools):
    def describe(self) -> tools.Manifest:
        tool = tools.Definition("tidy", "Does file work.", '{"type": "object"}', None, False, False, None)
        return tools.Manifest([tool], None)

    def call(self, name: str, arguments: str) -> tools.Output:
        return tools.Output([], json.dumps(tidy()), None)
