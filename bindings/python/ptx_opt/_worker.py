"""The child process that optimizes, so that running out of memory or crashing does not end its parent.

With arguments it is the `ptx-opt` command. Without, it answers one request of a hook. It runs as a
script and loads only the native module, since importing the package would take most of its time.
"""

import marshal
import signal
import sys


def command_line() -> list[str]:
    return [sys.executable, "-S", __file__]


def restore_interrupt() -> None:
    """Python's own handler would not run until native code had finished."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _main() -> int:
    restore_interrupt()
    sys.path.append(__file__.removesuffix("_worker.py"))
    native = __import__("_native")
    if sys.argv[1:]:
        return int(native.command(sys.argv[0], command_line(), sys.argv))
    answer = native.jit(*marshal.loads(sys.stdin.buffer.read()), is_guest=False)
    sys.stdout.buffer.write(marshal.dumps(answer))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
