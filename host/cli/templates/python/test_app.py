"""Outside a component a tool is a plain function, and the workspace is the current directory."""

import tempfile
import unittest
from pathlib import Path

from app import Counts, count_words

from toolmoat_sdk import ToolError


class CountWords(unittest.TestCase):
    def test_it_counts_lines_and_words(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "notes.md")
            path.write_text("one two\nthree\n")
            self.assertEqual(count_words(str(path)), Counts(lines=2, words=3))

    def test_a_missing_file_is_an_error_for_the_model_to_read(self) -> None:
        with self.assertRaises(ToolError) as caught:
            count_words("absent.md")
        self.assertEqual(caught.exception.kind, "not-found")
