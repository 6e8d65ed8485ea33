"""The call that is running: its limits, its caller and its redactor. Every tool may use this, whatever its grant."""

from wit_world.imports import context as wit
from wit_world.imports.context import limit, redact

__all__ = ["limit", "progress", "redact", "time_left"]


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Tells the caller how far the call has come. `done` must grow from one report to the next."""
    wit.progress(float(done), None if total is None else float(total), message)


def time_left() -> float:
    """Seconds until the host ends this call."""
    return wit.time_left() / 1000
