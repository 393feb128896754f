"""Measures how busy each build of Tetrace keeps its device over a sequence, and how soon it starts.

A sequence is rendered with six passes and denoising, and the process's wall time is set against the sum of its frames'
tracing times. The start is the report's `load_ms` for one plain frame, with everything in the cache. The builds take
turns, and each figure is from the best of its rounds.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SIX_PASSES = "--aov depth,normal,albedo,motion,position,cryptomatte --denoise"


@dataclass
class Sequence:
    """What one sequence took. The milliseconds are medians over its frames."""

    wall_seconds: float
    trace_seconds: float
    finish_ms: float
    write_ms: float
    host_megabytes: float
    frame_megabytes: float

    def ratio(self) -> float:
        return self.wall_seconds / self.trace_seconds


@dataclass
class Build:
    """A binary, with a cache and a folder of its own, and its figures in each round."""

    binary: Path
    folder: Path
    starts_ms: list[float] = field(default_factory=list)
    sequences: list[Sequence] = field(default_factory=list)

    def render(self, arguments: list[str]) -> tuple[Any, float]:
        """Renders into an empty folder. Returns the report, and the seconds that the process lived."""
        frames = self.folder / "frames"
        shutil.rmtree(frames, ignore_errors=True)
        report = self.folder / "report.json"
        environment = os.environ | {"TETRACE_CACHE": str(self.folder / "cache")}
        command = [str(self.binary.resolve()), "render", *arguments]
        command += ["-o", str(frames / "####.exr"), "--report", str(report)]
        start = time.perf_counter()
        subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        return json.loads(report.read_text()), seconds

    def measure_start(self, arguments: list[str]) -> None:
        report, _ = self.render(arguments)
        self.starts_ms.append(report["load_ms"])

    def measure_sequence(self, arguments: list[str]) -> None:
        report, seconds = self.render(arguments)
        frames = report["frames"]
        sequence = Sequence(
            wall_seconds=seconds,
            trace_seconds=sum(frame["trace_ms"] for frame in frames) / 1e3,
            finish_ms=statistics.median(frame["finish_ms"] for frame in frames),
            write_ms=statistics.median(frame["write_ms"] for frame in frames),
            # The first release does not report it.
            host_megabytes=report.get("host_memory_bytes", float("nan")) / 1e6,
            frame_megabytes=Path(frames[0]["path"]).stat().st_size / 1e6,
        )
        self.sequences.append(sequence)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, nargs="+")
    parser.add_argument("--shot", type=Path, required=True)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--frames", type=int, default=24, help="the sequence's length, from frame 1")
    parser.add_argument("--spp", type=int, default=16)
    parser.add_argument("--flags", default=SIX_PASSES, help="the sequence's flags of `tetrace render`")
    parser.add_argument("--rounds", type=int, default=1, help="how often the sequence is measured")
    parser.add_argument("--starts", type=int, default=3, help="how often the start is measured")
    return parser.parse_args()


def print_table(builds: list[Build]) -> None:
    headings = ["start ms", "wall s", "trace s", "wall/trace", "finish ms", "write ms", "host MB", "frame MB"]
    width = max(len(str(build.binary)) for build in builds)
    print(" " * width + "".join(f"{heading:>12}" for heading in headings))
    for build in builds:
        best = min(build.sequences, key=Sequence.ratio)
        cells = f"{min(build.starts_ms):>12.0f}"
        cells += f"{best.wall_seconds:>12.2f}{best.trace_seconds:>12.2f}{best.ratio():>12.3f}"
        for figure in [best.finish_ms, best.write_ms, best.host_megabytes, best.frame_megabytes]:
            cells += f"{figure:>12.0f}"
        print(f"{build.binary!s:<{width}}{cells}")


def main() -> None:
    arguments = parse_arguments()
    shot = [str(arguments.shot), "--device", arguments.device]
    one_sample = [*shot, "--frames", "1", "--spp", "1"]
    flags = shlex.split(arguments.flags)
    sequence = [*shot, "--frames", f"1-{arguments.frames}", "--spp", str(arguments.spp), *flags]

    with tempfile.TemporaryDirectory() as folder:
        builds = [Build(binary, Path(folder, str(index))) for index, binary in enumerate(arguments.binaries)]
        # These fill the caches with the cages, and with the kernels of both cases.
        for build in builds:
            build.render(one_sample)
            build.render(one_sample + flags)
        for _ in range(arguments.starts):
            for build in builds:
                build.measure_start(one_sample)
        for _ in range(arguments.rounds):
            for build in builds:
                build.measure_sequence(sequence)
    print_table(builds)


if __name__ == "__main__":
    main()
