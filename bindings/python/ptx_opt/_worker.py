"""The child process that optimizes, so that running out of memory or crashing does not end its parent.

With arguments it is the `ptx-opt` command. Without, it answers one request of `optimize_apart`. It runs as a
script and loads only the native module, since importing the package would take most of its time.
"""

import marshal
import signal
import sys

BAD_INPUT = 65


def command_line() -> list[str]:
    return [sys.executable, "-S", __file__]


def restore_interrupt() -> None:
    """Python's own handler would not run until native code had finished."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _main() -> int:
    restore_interrupt()
    folder = __file__.removesuffix("_worker.py")
    # The package above is needed only to raise its `Error`.
    sys.path += [folder, f"{folder}.."]
    native = __import__("_native")
    if sys.argv[1:]:
        return int(native.command(sys.argv[0], command_line(), sys.argv))
    ptx, assume, expect, check_assumptions = marshal.loads(sys.stdin.buffer.read())
    try:
        answer = native.optimize(ptx, assume, expect, check_assumptions, True, None)
    except ValueError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    sys.stdout.buffer.write(marshal.dumps(answer))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
