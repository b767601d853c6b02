"""The scoreboard as an SVG bar chart."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from .scores import Board

# The chart brings its own background, so it reads the same on a light page and a dark one.
PAPER, INK, GRID = "#ffffff", "#1f2328", "#d8dee4"
BETTER, WORSE, MEASURED = "#2b7bba", "#d1603d", "#1f2328"
WIDTH, PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, ROW_HEIGHT = 860, 290, 690, 92, 18
DEFAULT_COLUMN, MEASURED_COLUMN = 770, 844


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]

    @staticmethod
    def covering(ratios: Sequence[float]) -> "Axis":
        low, high = min(*ratios, 0.99), max(*ratios, 1.01)
        step = next((step for step in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if high - low <= 8 * step), 1)
        first, last = math.floor((low - 1) / step + 1e-9), math.ceil((high - 1) / step - 1e-9)
        return Axis([1 + index * step for index in range(first, last + 1)])

    def x(self, ratio: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (ratio - self.ticks[0]) / (
            self.ticks[-1] - self.ticks[0]
        )


def text(x: float, y: float, content: str, anchor: str = "end", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4}" text-anchor="{anchor}"{style}>{escape(content)}</text>'


def bar(start: float, end: float, y: float, color: str) -> str:
    left, width = min(start, end), abs(end - start)
    return f'<rect x="{left:.1f}" y="{y - 6}" width="{width:.1f}" height="12" fill="{color}"/>'


def dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="4" fill="{MEASURED}" stroke="{PAPER}"/>'


def rule(x: float, bottom: float, color: str) -> str:
    return f'<path d="M{x:.1f} {PLOT_TOP}V{bottom}" stroke="{color}"/>'


def heading(default: Board, measured: Board | None) -> Iterator[str]:
    title = f"Executed SASS instructions on {default.arch}, after ptx-opt over before (lower is better)"
    yield text(16, 22, title, "start", ' font-size="15" font-weight="bold"')
    yield bar(16, 36, 48, BETTER)
    yield text(42, 48, f"default: geometric mean {default.executed_ratio:.3f}", "start")
    yield text(DEFAULT_COLUMN, PLOT_TOP - 12, "default")
    if measured:
        yield dot(PLOT_LEFT, 48)
        yield text(PLOT_LEFT + 10, 48, f"--measure: geometric mean {measured.executed_ratio:.3f}", "start")
        yield text(MEASURED_COLUMN, PLOT_TOP - 12, "--measure")


def render(default: Board, measured: Board | None) -> str:
    bars = sorted((ratio, name) for name, ratio in default.executed_ratios.items())
    dots = measured.executed_ratios if measured else {}
    axis = Axis.covering([*(ratio for ratio, _ in bars), *dots.values()])
    bottom = PLOT_TOP + ROW_HEIGHT * len(bars)
    width, height = WIDTH if measured else DEFAULT_COLUMN + 16, bottom + 32

    shapes = [f'<rect width="{width}" height="{height}" rx="6" fill="{PAPER}"/>', *heading(default, measured)]
    for tick in axis.ticks:
        shapes.append(rule(axis.x(tick), bottom, INK if tick == 1 else GRID))
        shapes += [text(axis.x(tick), y, f"{tick:.2f}", "middle") for y in (PLOT_TOP - 12, bottom + 12)]
    for index, (ratio, name) in enumerate(bars):
        y = PLOT_TOP + ROW_HEIGHT * (index + 0.5)
        if index % 2 == 0:
            shapes.append(
                f'<rect y="{y - ROW_HEIGHT / 2}" width="{width}" height="{ROW_HEIGHT}" opacity="0.04"/>'
            )
        shapes.append(text(PLOT_LEFT - 12, y, name))
        shapes.append(bar(axis.x(1), axis.x(ratio), y, WORSE if ratio > 1 else BETTER))
        shapes.append(text(DEFAULT_COLUMN, y, f"{ratio:.3f}"))
        if name in dots:
            shapes += [dot(axis.x(dots[name]), y), text(MEASURED_COLUMN, y, f"{dots[name]:.3f}")]

    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
