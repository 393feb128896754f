"""Usage: textures.py TETRACE FOLDER GIGABYTES BUDGET [FLAG...]

Times one shot with small textures, and again with GIGABYTES of them in a budget of BUDGET megabytes.

The shot is a field of 100 balls on a floor, which fills the picture. Each ball has a UDIM tile of its own for its
colour, its roughness and its normals, and the floor has all of those tiles. The files are tiled, zipped and mip-mapped
`.tx`, written to FOLDER unless they are there already. Their size is counted unpacked, with their levels. The small
ones are 256 pixels a side. Their tiles are drawn from a few hundred patches of noise, each stored anew wherever it is
used, so that writing them takes little more than the disk's time.

FLAGs go to `tetrace render`. It needs numpy.
"""

import json
import math
import multiprocessing
import os
import random
import struct
import subprocess
import sys
import time
import zlib
from functools import cache
from pathlib import Path
from typing import Any

TILE = 64
PATCHES = 256
SMALL_SIDE = 256
BALLS_ACROSS = 10
# Each map's channels, and the means of those.
MAPS = {"color": (150, 140, 110), "roughness": (130,), "normal": (128, 128, 240)}
BYTES_PER_TEXEL = sum(len(means) for means in MAPS.values())


@cache
def patches(name: str) -> list[bytes]:
    """Compressed tiles, with TIFF's horizontal predictor."""
    import numpy as np

    generator = np.random.default_rng(1)
    means = np.array(MAPS[name])
    result = []
    for _ in range(PATCHES):
        shift = generator.integers(-60, 60, len(means)) if name != "normal" else 0
        texels = (means + shift + generator.integers(-3, 4, (TILE, TILE, len(means)))).astype(np.uint8)
        result.append(zlib.compress(np.diff(texels, axis=1, prepend=np.uint8(0)).tobytes()))
    return result


def level_sides(side: int) -> list[int]:
    return [side >> level for level in range(side.bit_length())]


def write_tx(path: Path, name: str, side: int) -> None:
    chooser = random.Random(path.name)
    channels = len(MAPS[name])
    with path.open("wb") as file:
        file.write(b"II*\0\0\0\0\0")
        link = 4
        for level_side in level_sides(side):
            tiles = chooser.choices(patches(name), k=math.ceil(level_side / TILE) ** 2)
            offsets = [file.tell()]
            for tile in tiles[:-1]:
                offsets.append(offsets[-1] + len(tile))
            file.write(b"".join(tiles))
            file.write(bytes(file.tell() % 2))
            tags = {
                256: [level_side],
                257: [level_side],
                258: [8],
                259: [8],
                262: [2 if channels == 3 else 1],
            }
            tags |= {
                277: [channels],
                317: [2],
                322: [TILE],
                323: [TILE],
                324: offsets,
                325: list(map(len, tiles)),
            }
            directory = struct.pack("<H", len(tags))
            for tag, values in tags.items():
                directory += struct.pack(
                    "<HHII", tag, 4, len(values), values[0] if len(values) == 1 else file.tell()
                )
                file.write(struct.pack(f"<{len(values)}I", *values))
            start = file.tell()
            file.seek(link)
            file.write(struct.pack("<I", start))
            file.seek(start)
            file.write(directory + bytes(4))
            link = start + len(directory)


def write_model(path: Path) -> None:
    """The floor and the balls, as one OBJ."""
    lines = []
    count = 0

    def add_grid(columns: int, rows: int, vertices: list[tuple[float, ...]]) -> None:
        nonlocal count
        for x, y, z, nx, ny, nz, u, v in vertices:
            lines.append(f"v {x:.5f} {y:.5f} {z:.5f}\nvn {nx:.5f} {ny:.5f} {nz:.5f}\nvt {u:.6f} {v:.6f}")
        for row in range(rows):
            for column in range(columns):
                first = count + row * (columns + 1) + column + 1
                corners = (first, first + 1, first + columns + 2, first + columns + 1)
                lines.append("f " + " ".join(f"{corner}/{corner}/{corner}" for corner in corners))
        count += len(vertices)

    reach = 1.5 * BALLS_ACROSS
    corners = [(x, y) for y in (0, 1) for x in (0, 1)]
    add_grid(
        1, 1, [(reach * (2 * x - 1), 0, reach * (1 - 2 * y), 0, 1, 0, 10 * x, 10 * y) for x, y in corners]
    )
    for ball in range(BALLS_ACROSS**2):
        row, column = divmod(ball, BALLS_ACROSS)
        vertices: list[tuple[float, ...]] = []
        for v in (step / 32 for step in range(33)):
            for u in (step / 64 for step in range(65)):
                radius = math.sin(math.pi * v)
                x, y, z = (
                    radius * math.sin(math.tau * u),
                    -math.cos(math.pi * v),
                    radius * math.cos(math.tau * u),
                )
                vertices.append(
                    (x + 3 * column - 13.5, y + 1, z + 13.5 - 3 * row, x, y, z, column + u, row + v)
                )
        add_grid(64, 32, vertices)
    path.write_text("\n".join(lines) + "\n")


def write_shot(folder: Path, side: int) -> Path:
    folder = folder / str(side)
    shot = folder / "shot.toml"
    if shot.exists():
        return shot
    folder.mkdir(parents=True, exist_ok=True)
    files = [
        (folder / f"{name}.{1001 + tile}.tx", name, side) for tile in range(BALLS_ACROSS**2) for name in MAPS
    ]
    with multiprocessing.Pool() as pool:
        pool.starmap(write_tx, files)
    write_model(folder / "balls.obj")
    shot.write_text("""
        render = { size = [1920, 1080], spp = 256 }
        camera = { position = [0, 7, 17], look_at = [0, 0, 5] }
        environment.color = [0.5, 0.6, 0.8]
        light = [{ type = "sun", direction = [1, -2, -1] }]
        place = [{ asset = "balls" }]
        [assets.balls]
        file = "balls.obj"
        materials."*".base_color_texture = "color.<UDIM>.tx"
        materials."*".roughness_texture = "roughness.<UDIM>.tx"
        materials."*".normal_texture = "normal.<UDIM>.tx"
    """)
    os.sync()
    return shot


def unpacked_bytes(side: int) -> int:
    return BALLS_ACROSS**2 * BYTES_PER_TEXEL * sum(level_side**2 for level_side in level_sides(side))


def render(tetrace: str, shot: Path, flags: list[str]) -> dict[str, Any]:
    """A render's report, with the seconds that its whole process took."""
    report = shot.with_name("report.json")
    command = [tetrace, "render", str(shot), "-o", str(shot.with_name("frame.exr")), "--report", str(report)]
    start = time.perf_counter()
    subprocess.run([*command, *flags], check=True, stdout=subprocess.DEVNULL)
    return {"seconds": time.perf_counter() - start, **json.loads(report.read_text())}


def main() -> None:
    tetrace, folder, gigabytes, budget, *flags = sys.argv[1:]
    side = TILE
    while unpacked_bytes(side) < float(gigabytes) * 1e9:
        side += TILE
    times = []
    for own_side in (SMALL_SIDE, side):
        shot = write_shot(Path(folder), own_side)
        # The first run may hash the files and compile the kernels, which later ones find in the cache.
        first, *later = (render(tetrace, shot, ["--texture-memory", budget, *flags]) for _ in range(3))
        best = min(later, key=lambda report: float(report["seconds"]))
        frame = best["frames"][0]["trace_ms"] / 1e3
        times.append((best["seconds"], frame))
        print(
            f"{unpacked_bytes(own_side) / 1e9:.2f} GB on {best['device']}, {best['device_name']}: "
            f"{best['seconds']:.2f} s ({first['seconds']:.2f} s at first), of which the frame {frame:.2f} s; "
            f"{best['texture_bytes_read'] / 1e6:.0f} MB of pages read, {best['memory_bytes'] / 1e6:.0f} MB on the device, "
            f"{best['host_memory_bytes'] / 1e6:.0f} MB on the host",
            flush=True,
        )
    (small_whole, small_frame), (large_whole, large_frame) = times
    print(
        f"ratio: {large_whole / small_whole:.2f} for the command, {large_frame / small_frame:.2f} for the frame"
    )


if __name__ == "__main__":
    main()
