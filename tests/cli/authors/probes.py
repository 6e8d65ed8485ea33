"""Tools that use each part of the Python SDK and of the standard library that it stands behind."""

import enum
import glob
import os
import shutil
import tempfile
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from toolmoat_sdk import Image, ToolError, commands, context, state, tool, workspace


@tool()
def tidy() -> dict[str, object]:
    """Does everyday file work, and reports what it saw."""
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


@tool()
def send(url: str, body: str | None = None) -> str:
    request = urllib.request.Request(url, body.encode() if body else None, {"X-Note": "sent"})
    with urllib.request.urlopen(request, timeout=20) as response:
        return f"{response.status} {response.headers['Content-Type']} {response.read().decode()}"


@tool(needs="http")
def follow(url: str) -> str:
    headers = {"X-Note": "private", "Accept": "text/plain", "Content-Type": "text/plain"}
    with urllib.request.urlopen(urllib.request.Request(url, iter([b"a ", b"body"]), headers)) as response:
        return f"{response.getheader('content-type')} {response.getheader('absent', 'none')}"


@tool
def loosely(count: int | None = None) -> str:
    words: list[Any] = ["cat", Path("notes.md")] + ([count] if count else [])
    return workspace.read_text(Path("notes.md")) + commands.run(words, cwd=Path(".")).stdout


@tool()
def run(argv: list[str], stdin: str) -> str:
    context.progress(1, 2)
    output = commands.run(argv, stdin=stdin)
    return f"{output.exit_code} {output.stdout}"


@tool()
def save(path: str, text: str) -> str:
    workspace.write(path, text)
    return workspace.read_text(path)


@tool()
def picture() -> Image:
    return Image("image/png", b"\x89PNG\r\n\x1a\n")


@tool()
def fail(planned: bool) -> str:
    if planned:
        raise ToolError("try the other door", "conflict")
    raise RuntimeError("a bug")


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Box:
    size: Size
    label: str | None
    weights: dict[str, float] = field(default_factory=dict)


@tool()
def pack(boxes: list[Box], count: Annotated[int, {"minimum": 1}] = 1, by: Literal["air", "sea"] = "sea") -> str:
    """Packs boxes.

    Args:
        boxes: What to pack: all
            of it.
        count (int): How often.
    """
    return f"{boxes} {count} {by}"


@tool()
def remember() -> str:
    """Uses its state, a variable and a temporary directory."""

    def change(old: bytes | None) -> bytes:
        if old is None:
            state.set("note", "rival")
        return (old or b"") + " é".encode()

    state.set("gone", "soon")
    state.delete("gone")
    state.update("note", change)
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as unnamed:
        unnamed.write(state.get("note") or b"")
        unnamed.seek(0)
        Path(directory, "note").write_bytes(unnamed.read())
        note = Path(directory, "note").read_text(encoding="utf-8")
    return f"{state.variable('customer')} {state.increment('visits')} {note} {' '.join(state.keys())}"
