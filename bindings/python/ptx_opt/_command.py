"""The `ptx-opt` command."""

import sys

from . import _native, _worker


def main() -> int:
    _worker.restore_interrupt()
    return _native.command(sys.argv[0], _worker.command_line(), sys.argv)
