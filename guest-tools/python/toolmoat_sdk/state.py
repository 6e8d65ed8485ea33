"""Values that last between calls, and the conversation's variables.

The values need `state = true` in the tool's table, and all of a tenant's conversations share them. A key has 1 to 256
bytes and no control character. A variable has to be listed in the table's `vars`. A refusal raises `ToolError`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from componentize_py_types import Err
from wit_world.imports import atomics, context, store

from ._results import ToolError
from ._words import payload, word

__all__ = ["delete", "get", "increment", "keys", "set", "update", "variable"]


def variable(name: str) -> str | None:
    """The value of one of the conversation's variables, if the conversation has set it."""
    try:
        return context.variable(word(name))
    except Err as error:
        raise ToolError(error.value) from None


def get(key: str) -> bytes | None:
    """The value under `key`."""
    with _bucket() as bucket:
        return bucket.get(word(key))


def keys() -> list[str]:
    """Every key, in order."""
    with _bucket() as bucket:
        return bucket.list_keys(None).keys


def set(key: str, value: str | bytes) -> None:
    """Puts `value` under `key`, whatever is there."""
    with _bucket() as bucket:
        bucket.set(word(key), payload(value))


def delete(key: str) -> None:
    """Removes `key`, if it is there."""
    with _bucket() as bucket:
        bucket.delete(word(key))


def increment(key: str, delta: int = 1) -> int:
    """Adds `delta` to the decimal number under `key`, or to zero, and returns the sum."""
    if not isinstance(delta, int) or not -(2**63) <= delta < 2**63:
        raise TypeError(f"{delta!r} must be a whole number that fits in 64 bits")
    with _bucket() as bucket:
        return atomics.increment(bucket, word(key), delta)


def update(key: str, change: Callable[[bytes | None], str | bytes]) -> bytes:
    """Replaces the value under `key` with what `change` makes of it, and returns that.

    If another call gets in between, `change` runs again on the new value.
    """
    with _bucket() as bucket:
        cas = atomics.Cas.new(bucket, word(key))
        while True:
            value = payload(change(cas.current()))
            try:
                atomics.swap(cas, value)
                return value
            except Err as error:
                if not isinstance(error.value, atomics.CasError_CasFailed):
                    raise _refusal(error.value.value) from None
                cas = error.value.value


@contextmanager
def _bucket() -> Iterator[store.Bucket]:
    try:
        with store.open("default") as bucket:
            yield bucket
    except Err as error:
        raise _refusal(error.value) from None


def _refusal(cause: object) -> ToolError:
    if isinstance(cause, store.Error_Other):
        return ToolError(cause.value)
    return ToolError("this tool may not keep state between calls")
