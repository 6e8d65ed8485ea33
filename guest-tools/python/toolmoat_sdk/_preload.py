"""Imports what the standard library often imports on first use, so that no call spends time on it."""

import codecs
import importlib

MODULES = ["_strptime", "copy", "glob", "heapq", "locale", "shutil", "textwrap", "warnings"]
CODECS = ["ascii", "cp437", "cp1252", "idna", "latin-1", "punycode", "unicode-escape", "utf-8-sig"]
WIDE_CODECS = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]


def load() -> None:
    for module in MODULES:
        importlib.import_module(module)
    for codec in CODECS + WIDE_CODECS:
        codecs.lookup(codec)
