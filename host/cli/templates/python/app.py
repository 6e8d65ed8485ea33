"""The tools of this component. Each is one typed, documented function."""

from dataclasses import dataclass

from toolmoat_sdk import export, tool, workspace


@dataclass
class Counts:
    lines: int
    words: int


@tool(read_only=True, needs=["read"])
def count_words(path: str) -> Counts:
    """Counts the lines and words in a text file.

    Args:
        path: The file, relative to the workspace root.
    """
    words = [len(line.split()) for line in workspace.lines(path)]
    return Counts(lines=len(words), words=sum(words))


# `wants` is shown to whoever adds the component. It grants nothing.
Tools = export(wants={"read": ["."]})
