"""The scoreboard as JSON, with every kernel's figures."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from .sass import Kernel
from .scores import Board, FileScore, KernelScore


def ratios(scored: Board | FileScore | KernelScore) -> dict[str, float | None]:
    return {"executed_ratio": scored.executed_ratio, "static_ratio": scored.static_ratio}


def kernel_figures(kernel: KernelScore) -> dict[str, object]:
    pairs = dict(zip(Kernel._fields, zip(kernel.before, kernel.after, strict=True), strict=True))
    return {**ratios(kernel), **asdict(kernel.execution), **pairs, "loses_occupancy": kernel.loses_occupancy}


def file_figures(file: FileScore, set_name: str) -> dict[str, object]:
    kernels = {kernel.name: kernel_figures(kernel) for kernel in file.kernels}
    return {"set": set_name, "is_debug": file.is_debug, **ratios(file), "kernels": kernels}


def board_figures(board: Board) -> dict[str, object]:
    return {
        "arch": board.arch,
        "measured": board.measured,
        "sets": {name: ratios(part) for name, part in board.by_set().items()},
        "files": {file.name: file_figures(file, board.set_of[file.name]) for file in board.files},
        "unscored": [asdict(file) for file in board.unscored],
    }


def render(boards: Sequence[Board]) -> str:
    return json.dumps([board_figures(board) for board in boards]) + "\n"
