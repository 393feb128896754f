"""Usage: flicker.py TETRACE SHOT [FLAG...]

Renders a shot at 8 samples, denoises it frame by frame and with `tetrace denoise`, and holds both against converged
frames. Any flags go to every render. It needs NumPy and OpenImageIO.

The error is the mean absolute difference from the converged frame, and the flicker is how much that difference changes
from one frame to the next. Both are shares of the mean brightness. The trail is how far a frame is pulled towards an
earlier one, as a share of what has changed since.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

SAMPLES = 8
CONVERGED_SAMPLES = 512
# The frames that are measured have all their neighbours.
RENDERED = "1-14"
MEASURED = [7, 8]
EARLIER = 4

Picture = NDArray[np.float32]


def read(path: Path) -> Picture:
    pixels = oiio.ImageBuf(str(path)).get_pixels(oiio.FLOAT)
    return np.asarray(pixels, dtype=np.float32)[..., :3]


def figures(frames: list[Picture], truths: list[Picture], earlier: Picture) -> str:
    errors = np.array(frames) - np.array(truths)
    brightness = np.mean(truths)
    error = np.abs(errors).mean() / brightness
    flicker = np.abs(errors[1] - errors[0]).mean() / brightness

    # Only the second frame's truth tells what has changed, so that its noise is not that of the error.
    change = earlier - truths[1]
    trail = (errors[0] * change).sum() / (change * (earlier - truths[0])).sum()
    return f"{error:.1%} | {flicker:.1%} | {trail:.1%}"


def main() -> None:
    tetrace, shot, *flags = sys.argv[1:]
    measured = ",".join(map(str, MEASURED))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def render(output: str, more: str) -> None:
            command = [tetrace, "render", shot, *flags, *more.split(), "-o", str(folder / output)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        def read_measured(stem: str) -> list[Picture]:
            return [read(folder / f"{stem}.{frame}.exr") for frame in MEASURED]

        render("a.#.exr", f"--frames {RENDERED} --spp {SAMPLES} --denoise --temporal-passes")
        render("true.#.exr", f"--frames {EARLIER},{measured} --spp {CONVERGED_SAMPLES} --seed 1")
        subprocess.run([tetrace, "denoise", str(folder / "a.#.exr"), "--frames", measured], check=True)

        truths = read_measured("true")
        earlier = read(folder / f"true.{EARLIER}.exr")
        print("| Denoised | Error | Flicker | Trail |")
        print("|---|---|---|---|")
        print(f"| Frame by frame | {figures(read_measured('a'), truths, earlier)} |")
        print(f"| With neighbours | {figures(read_measured('a.denoised'), truths, earlier)} |")


if __name__ == "__main__":
    main()
