"""Optimizing and explaining. Both release the GIL while they work."""

import json
import marshal
import subprocess
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import AnyStr, cast

from . import _native, _worker
from ._explanation import Explanation


class Error(ValueError):
    """A fault in the PTX, in an expected or assumed fact, or in the name of a function.

    `line` and `column` count from 1, and `excerpt` shows that place. Only a fault in the PTX has one.
    """

    __module__ = "ptx_opt"

    def __init__(self, message: str, line: int | None, column: int | None, excerpt: str) -> None:
        super().__init__(message, line, column, excerpt)
        self.message, self.line, self.column, self.excerpt = message, line, column, excerpt

    def __str__(self) -> str:
        if self.line is None:
            return self.message
        return f"{self.line}:{self.column}: {self.message}\n{self.excerpt}".rstrip()


def _bytes(text: str | bytes) -> bytes:
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def optimize(
    text: AnyStr,
    assume: Sequence[str] = (),
    *,
    expect: Sequence[str] = (),
    check_assumptions: bool = False,
    skip_unmatched_assumptions: bool = False,
    threads: int | None = None,
) -> AnyStr:
    """Returns the optimized module, as `str` or `bytes` like `text`. Raises `Error` on bad input.

    `expect` has facts that hold in most launches, such as "param0 % 16 == 0". A kernel tests them, and runs a
    specialized copy if they hold. `assume` has facts that hold in every launch. If one is false, the result
    may do anything, or with `check_assumptions` it traps. A fact of either kind that is about no kernel is an
    error, unless `skip_unmatched_assumptions`.

    `threads` is one per core by default, and does not change the result.
    """
    ptx, complaints = _native.optimize(
        _bytes(text), assume, expect, check_assumptions, skip_unmatched_assumptions, threads
    )
    for complaint in complaints:
        warnings.warn(complaint, RuntimeWarning, stacklevel=2)
    return ptx.decode(errors="surrogateescape") if isinstance(text, str) else ptx


def optimize_apart(text: str, assume: Sequence[str], expect: Sequence[str], check_assumptions: bool) -> str:
    """As `optimize`, in a process whose death raises `Error` in this one. Skips facts about other kernels."""
    # In a frozen program, or one that embeds Python, the executable would do something else altogether.
    if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.lower().startswith("python"):
        return optimize(
            text, assume, expect=expect, check_assumptions=check_assumptions, skip_unmatched_assumptions=True
        )
    assumed, expected = [str(fact) for fact in assume], [str(fact) for fact in expect]
    request = marshal.dumps((_bytes(text), assumed, expected, bool(check_assumptions)))
    try:
        done = subprocess.run(_worker.command_line(), input=request, capture_output=True, check=False)
    except OSError as error:
        raise Error(f"cannot start the optimizer: {error}", None, None, "") from error
    try:
        ptx, complaints = marshal.loads(done.stdout)
    except (EOFError, ValueError, TypeError):
        log = done.stderr.decode(errors="replace").strip()
        death = f"the optimizer died (status {done.returncode})\n{log}".strip()
        raise Error(log if done.returncode == _worker.BAD_INPUT else death, None, None, "") from None
    for complaint in complaints:
        warnings.warn(complaint, RuntimeWarning, stacklevel=2)
    return cast(bytes, ptx).decode(errors="surrogateescape")


def explain(
    text: str | bytes,
    assume: Sequence[str] = (),
    *,
    expect: Sequence[str] = (),
    function: str | None = None,
    hints: bool = True,
    threads: int | None = None,
) -> Explanation:
    """Returns what is known about each value, and why each instruction changes or stays.

    `function` is a mangled or demangled name, or a glob. `hints` looks for facts that would pay, which
    takes most of the time. Raises `Error` as `optimize` does, and if no function has that name.
    """
    report = _native.explain(_bytes(text), assume, expect, function, hints, threads)
    return cast(Explanation, json.loads(report))
