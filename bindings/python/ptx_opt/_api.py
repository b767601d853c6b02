"""Optimizing and explaining. Both release the GIL while they work."""

import json
import warnings
from collections.abc import Sequence
from typing import AnyStr, cast

from . import _native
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
        _bytes(text), assume, expect, check_assumptions, skip_unmatched_assumptions, threads, is_logged=True
    )
    for complaint in complaints:
        warnings.warn(complaint, RuntimeWarning, stacklevel=2)
    return ptx.decode(errors="surrogateescape") if isinstance(text, str) else ptx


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
