"""Usage: crowds.py TETRACE FOLDER MANNEQUINY.glb DEVICE COUNT...

Renders a blurred frame at 64 samples of each COUNT of agents, who stand 1.26 m apart on a ground. Each has a track of its
own, on which it runs, turns and halts. It changes its clip twice a second, so three in five are in a crossfade at any time.
"""

import json
import math
import random
import sys
import time
from pathlib import Path

from measure import usage_of

AREA_PER_AGENT = 1.6
FRAMES_PER_KEY = 12
METRES_PER_KEY = 1.5
RUN = "run_root.001"
HALTS = ["idle_root.001", "fight_kick_root.001", "fight_punch_root.001"]
# At 64 samples, a frame is posed this many times.
SLICES = 32

SHOT = """
[render]
size = [1920, 1080]
spp = 64
bounces = 4
frames = "1-48"
shutter = 0.5
[camera]
position = [0, 7, {camera}]
look_at = [0, 0, {target}]
fov = 35
[environment]
daylight = {{ elevation = 30, azimuth = 120 }}
[assets.man]
file = "{model}"
[assets.ground]
builtin = "ground"
[[place]]
asset = "ground"
scale = [3, 1, 3]
[[scatter]]
asset = "man"
tracks = "tracks.csv"
on = "ground"
time_offset = [0, 1]
tint = [[0.4, 0.4, 0.4], [1.5, 1.2, 1]]
"""


def write_tracks(path: Path, count: int, side: float) -> None:
    draw = random.Random(1)
    with path.open("w") as file:
        file.write("name,frame,x,y,z,clip\n")
        for agent in range(count):
            x = draw.uniform(-side / 2, side / 2)
            z = draw.uniform(-side / 2, side / 2)
            heading = draw.uniform(0, math.tau)
            runs = draw.random() < 0.5
            for frame in range(1 - draw.randrange(FRAMES_PER_KEY), 48 + FRAMES_PER_KEY, FRAMES_PER_KEY):
                file.write(f"{agent},{frame},{x:.3f},0,{z:.3f},{RUN if runs else draw.choice(HALTS)}\n")
                heading += draw.uniform(-0.5, 0.5)
                step = METRES_PER_KEY * (1 if runs else 0.2)
                x += step * math.sin(heading)
                z += step * math.cos(heading)
                runs = not runs


def main() -> None:
    tetrace, folder_name, model, device, *counts = sys.argv[1:]
    folder = Path(folder_name)
    folder.mkdir(parents=True, exist_ok=True)
    command = [tetrace, "render", str(folder / "shot.toml"), "--device", device, "--frames", "23-24"]
    command += ["-o", str(folder / "frame.####.exr"), "--report", str(folder / "report.json")]

    print(
        "| Agents | Tets | On the device | On the host | Posing a slice | A sample | Posing's share | Two frames |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for count in map(int, counts):
        side = math.sqrt(count * AREA_PER_AGENT)
        write_tracks(folder / "tracks.csv", count, side)
        shot = SHOT.format(camera=side / 2 + 5, target=side / 2 - 25, model=Path(model).resolve())
        (folder / "shot.toml").write_text(shot)
        start = time.monotonic()
        peak = 1024 * usage_of(command).ru_maxrss
        seconds = time.monotonic() - start

        report = json.loads((folder / "report.json").read_text())
        frame = report["frames"][-1]
        posing = frame["animate_ms"] + frame["build_ms"]
        print(
            f"| {count:,} | {report['tets']:,} | {report['memory_bytes'] / 1e9:.2f} GB | {peak / 1e9:.2f} GB "
            f"| {posing / SLICES:.2f} ms | {frame['trace_ms'] / frame['samples']:.1f} ms "
            f"| {posing / (posing + frame['trace_ms']):.1%} | {seconds:.0f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
