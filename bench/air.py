"""Usage: air.py TETRACE SHOT [FLAG...]

Renders a shot's first frame in clear air and in three kinds of haze, in turn, and prints the best time of a sample in
each. Any flags go to every render.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
HAZE = "density = 0.002, anisotropy = 0.6"
ATMOSPHERES = {
    "Clear": "density = 0",
    "Even haze": HAZE,
    "With a falloff": f"{HAZE}, falloff = 60",
    "With a falloff and patches": f"{HAZE}, falloff = 60, patchiness = 0.7",
}


def sample_ms(command: list[str], keys: str, folder: Path) -> float:
    report = folder / "report.json"
    outputs = ["-o", str(folder / "frame.exr"), "--report", str(report)]
    subprocess.run([*command, "--set", f"atmosphere={{{keys}}}", *outputs], check=True, capture_output=True)
    (frame,) = json.loads(report.read_text())["frames"]
    return float(frame["trace_ms"] / frame["samples"])


def main() -> None:
    tetrace, shot, *flags = sys.argv[1:]
    command = [tetrace, "render", shot, "--frames", "1", *flags]
    times: dict[str, list[float]] = {name: [] for name in ATMOSPHERES}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            for name, keys in ATMOSPHERES.items():
                times[name].append(sample_ms(command, keys, Path(folder)))

    print("| Air | A sample | Over clear air |")
    print("|---|---|---|")
    for name, rounds in times.items():
        print(f"| {name} | {min(rounds):.1f} ms | {min(rounds) / min(times['Clear']):.2f} |")


if __name__ == "__main__":
    main()
