"""Runs a program and reports what it used."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


def measure(command: Sequence[str | Path]) -> Usage:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        messages = process.stderr.read() if process.stderr else b""
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, stderr=messages)
    return Usage(used.ru_utime + used.ru_stime, time.perf_counter() - started, 1024 * used.ru_maxrss)


def side_by_side(commands: Sequence[Sequence[str | Path]], runs: int) -> list[Usage]:
    """The least that each command used. They take turns, so that a busy spell slows them alike."""
    rounds = [[measure(command) for command in commands] for _ in range(runs)]
    return [Usage(*map(min, zip(*usages, strict=True))) for usages in zip(*rounds, strict=True)]
