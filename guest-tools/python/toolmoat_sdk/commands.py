"""Runs the programs that the policy names, in place of `subprocess`, which a component does not have."""

from collections.abc import Sequence

from componentize_py_types import Err
from wit_world.imports import commands as wit
from wit_world.imports.commands import Output

from ._results import ToolError
from ._words import Word, payload, word

__all__ = ["Output", "run"]


def run(argv: Sequence[Word], *, stdin: str | bytes | None = None, cwd: Word | None = None) -> Output:
    """Runs a program with no shell, and returns its `exit_code`, `stdout`, `stderr` and `truncated`.

    The program sees the same files as the tool, reaches only its rule's URLs, and ends with the call.

    Raises:
        ToolError: The program was denied, did not start or ran out of time. A non-zero exit is not an error.
    """
    if isinstance(argv, str):
        raise TypeError('there is no shell, so give a list of words, as in ["git", "status"]')
    try:
        program = wit.prepare([word(it) for it in argv])
        if stdin is not None:
            program.set_stdin(payload(stdin))
        if cwd is not None:
            program.set_cwd(word(cwd))
        return wit.Program.run(program)
    except Err as error:
        cause = error.value.value
    if isinstance(cause, Output):
        cause = f"the program ran out of time and was killed\n{cause.stdout}{cause.stderr}"
    raise ToolError(cause)
