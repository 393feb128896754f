"""Plots a report of `tetrace bench`, beside the figures of Gruen et al. (HPG 2026).

Usage: plot.py REPORT.json PICTURE.png
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib import pyplot, ticker

Case = dict[str, Any]

COLORS = {"rigid": "0.55", "exact": "tab:red", "fast": "tab:blue", "strict": "tab:green"}
LINES = {"cuda": "-", "optix": "--", "cpu": ":"}
# Each measure has the paper's figure for 584 M triangles on an RX 9070 XT, if that is comparable.
# Its tracing is not: it has two rays a pixel, and RT cores.
PAPER_TRIANGLES = 584
MEASURES: list[tuple[str, Callable[[Case], float], float | None]] = [
    ("A sample (ms)", lambda case: case["sample_ms"], None),
    ("Animation and build (ms)", lambda case: case["animate_ms"] + case["build_ms"], 0.35 + 9.66),
    ("Geometry (MB)", lambda case: case["geometry_bytes"] / 1e6, 770),
]


def draw(axes: Any, cases: list[Case], measure: Callable[[Case], float], paper: float | None) -> None:
    for device, line in LINES.items():
        for mode, color in COLORS.items():
            series = [case for case in cases if (case["device"], case["mode"]) == (device, mode)]
            if series:
                counts, values = [case["triangles"] / 1e6 for case in series], list(map(measure, series))
                axes.plot(counts, values, line, color=color, marker=".", label=f"{mode}, {device}")
    axes.set_xscale("log")
    if paper is None:
        axes.set_ylim(bottom=0)
    else:
        axes.plot([PAPER_TRIANGLES], [paper], "k*", markersize=10, label="the paper")
        axes.set_yscale("log")
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.grid(alpha=0.3)


def main(report: str, picture: str) -> None:
    found = json.loads(Path(report).read_text())
    cases = [case for case in found["cases"] if "skipped" not in case]
    assets = list(dict.fromkeys(case["asset"] for case in cases))
    figure, grid = pyplot.subplots(
        len(MEASURES), len(assets), figsize=(10, 8), sharex="col", squeeze=False, layout="constrained"
    )
    for row, (title, measure, paper) in zip(grid, MEASURES, strict=True):
        row[0].set_ylabel(title)
        for axes, asset in zip(row, assets, strict=True):
            draw(axes, [case for case in cases if case["asset"] == asset], measure, paper)
    for top, bottom, asset in zip(grid[0], grid[-1], assets, strict=True):
        top.set_title(asset)
        bottom.set_xlabel("Triangles (millions)")
    figure.legend(*grid[-1][0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
