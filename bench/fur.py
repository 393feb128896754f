"""Usage: fur.py TETRACE [DEVICE [FLAG...]]

Renders scenes/fur_herd.toml with its fur and without, and prints the time of a sample and the memory of each. The
device is `cuda` unless one is named, and any further flags go to both renders.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SHOT = Path(__file__).resolve().parent.parent / "scenes/fur_herd.toml"
SAMPLES = 32


def render(command: list[str], strands: int, folder: Path) -> Any:
    report = folder / "report.json"
    outputs = ["-o", str(folder / "frame.exr"), "--report", str(report)]
    subprocess.run([*command, "--set", f"assets.deer.strands={strands}", *outputs], check=True)
    return json.loads(report.read_text())


def main() -> None:
    tetrace, device, *flags = sys.argv[1:] if len(sys.argv) > 2 else [sys.argv[1], "cuda"]
    command = [
        tetrace,
        "render",
        str(SHOT),
        "--device",
        device,
        "--spp",
        str(SAMPLES),
        "--denoise=off",
        *flags,
    ]
    with tempfile.TemporaryDirectory() as folder:
        reports = {strands: render(command, strands, Path(folder)) for strands in (0, 1_000_000)}

    print("| Strands | Tets | A sample | Posing | On the device | On the host | Until the first frame |")
    print("|---|---|---|---|---|---|---|")
    for strands, report in reports.items():
        (frame,) = report["frames"]
        times = f"{frame['trace_ms'] / SAMPLES:.1f} ms | {frame['animate_ms'] + frame['build_ms']:.0f} ms"
        memory = f"{report['memory_bytes'] / 1e6:,.0f} MB | {report['host_memory_bytes'] / 1e6:,.0f} MB"
        print(f"| {strands:,} | {report['tets']:,} | {times} | {memory} | {report['load_ms'] / 1000:.0f} s |")
    bald, furry = (report["frames"][0]["trace_ms"] for report in reports.values())
    print(f"A sample with fur takes {furry / bald:.2f} times as long.")


if __name__ == "__main__":
    main()
