"""Measures two builds of Tetrace in turn on one machine, and prints how their figures compare.

It runs `tetrace bench` for the fields and `tetrace render --report` for the shots, which every release has.
The builds take turns, and each figure is the best of its rounds. It exits 1 if any frame takes longer than the limit.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FRAME_PARTS = ["animate_ms", "build_ms", "trace_ms", "finish_ms"]


@dataclass
class Figures:
    """What one case took."""

    frame_ms: float
    start_ms: float
    megabytes: float


@dataclass
class Build:
    """A binary, with a cache and a folder of its own, and the figures of each case in each round."""

    binary: Path
    folder: Path
    rounds: dict[str, list[Figures]]

    def report(self, arguments: list[str]) -> Any:
        path = self.folder / "report.json"
        environment = os.environ | {"TETRACE_CACHE": str(self.folder / "cache")}
        command = [str(self.binary), *arguments, "--report", str(path)]
        subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
        return json.loads(path.read_text())

    def measure_fields(self, device: str, flags: list[str]) -> None:
        for case in self.report(["bench", "--device", device, *flags])["cases"]:
            if "skipped" not in case:
                name = f"{case['asset']} {case['copies']} {case['mode']} {device}"
                figures = Figures(case["frame_ms"], case["start_ms"], case["geometry_bytes"] / 1e6)
                self.rounds.setdefault(name, []).append(figures)

    def measure_shot(self, device: str, shot: Path, frames: str) -> None:
        names = str(self.folder / "frame.####.exr")
        report = self.report(["render", str(shot), "--device", device, "--frames", frames, "-o", names])
        # The first frame warms the device up.
        times = [sum(frame[part] for part in FRAME_PARTS) for frame in report["frames"][1:]]
        figures = Figures(statistics.median(times), report["load_ms"], report["memory_bytes"] / 1e6)
        self.rounds.setdefault(f"{shot.stem} {device}", []).append(figures)

    def best(self, name: str, figure: str) -> float:
        return min(float(getattr(figures, figure)) for figures in self.rounds[name])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("candidate", type=Path)
    parser.add_argument("--devices", default="cuda,optix")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--fields", metavar="FLAGS", help="measure fields, with these flags of `tetrace bench`"
    )
    parser.add_argument("--shots", type=Path, nargs="*", default=[])
    parser.add_argument("--frames", default="1-4", help="the frames of each shot")
    parser.add_argument(
        "--limit", type=float, default=1.05, help="the greatest ratio of frame times that passes"
    )
    return parser.parse_args()


def print_table(baseline: Build, candidate: Build) -> None:
    print(f"{'':<28}{'frame ms':>30}{'start ms':>30}{'MB':>30}")
    for name in baseline.rounds:
        cells = ""
        for figure in ["frame_ms", "start_ms", "megabytes"]:
            before = baseline.best(name, figure)
            after = candidate.best(name, figure)
            cells += f"{before:>12.2f}{after:>11.2f}{after / before:>7.3f}"
        print(f"{name:<28}{cells}")


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        baseline = Build(arguments.baseline.resolve(), Path(folder, "baseline"), {})
        candidate = Build(arguments.candidate.resolve(), Path(folder, "candidate"), {})
        for number in range(arguments.rounds):
            builds = [baseline, candidate] if number % 2 == 0 else [candidate, baseline]
            for device in arguments.devices.split(","):
                if arguments.fields is not None:
                    for build in builds:
                        build.measure_fields(device, shlex.split(arguments.fields))
                for shot in arguments.shots:
                    for build in builds:
                        build.measure_shot(device, shot, arguments.frames)

    print_table(baseline, candidate)
    ratios = [candidate.best(name, "frame_ms") / baseline.best(name, "frame_ms") for name in baseline.rounds]
    print(f"frame times: {statistics.geometric_mean(ratios):.3f} in the mean, {max(ratios):.3f} at worst")
    return int(max(ratios) > arguments.limit)


if __name__ == "__main__":
    sys.exit(main())
