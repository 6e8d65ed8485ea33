"""The `toolmoat` command line."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's own handler would not run until the command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["toolmoat", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
