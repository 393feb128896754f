"""The programs that the tests run, and what they make."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import OpenEXR

HOSTS = Path(__file__).parent / "hosts"
OPENUSD = Path(os.environ["TETRACE_OPENUSD"]).absolute()
TETRACE = Path(os.environ["TETRACE_COMMAND"]).absolute()
WIDTH, HEIGHT = 64, 48


def run(*words, check=True):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    assert done.returncode == 0 or not check, done.stdout
    return done


def usdrecord(frames="1", check=True):
    """Renders shot.usda to hydra.N.exr."""
    flags = (
        "--disableGpu --renderer Tetrace --disableCameraLight --enableDomeLightVisibility --purposes render"
    )
    view = (
        f"--camera /camera --imageWidth {WIDTH} --frames {frames} --renderSettingsPrimPath /Render/settings"
    )
    program = [OPENUSD / "bin/python", OPENUSD / "bin/usdrecord"]
    return run(*program, *flags.split(), *view.split(), "shot.usda", "hydra.#.exr", check=check)


def tetrace_render(frames="1", *flags, stage="shot.usda"):
    """Renders a stage to own.N.exr."""
    view = f"--camera /camera --size {WIDTH}x{HEIGHT} --spp 8 --set render.lod=0 --frames {frames}"
    run(TETRACE, "render", stage, *view.split(), "-o", "own.#.exr", *flags)


def compile_host(source, output, libraries, *flags):
    includes = [OPENUSD / "include", *OPENUSD.glob("include/python3*")]
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-Wno-deprecated", "-fPIC", *flags]
    flags += [f"-isystem{folder}" for folder in includes]
    links = [
        f"-L{OPENUSD}/lib",
        f"-Wl,-rpath,{OPENUSD}/lib",
        *(f"-lusd_{name}" for name in libraries.split()),
    ]
    links += OPENUSD.glob("lib/libpython3.*.so")
    run("c++", *flags, HOSTS / source, "-o", output, *links)


def counts(done):
    """What the delegate has told of each finished picture."""
    lines = re.findall(r"^hdTetrace: (.*)", done.stdout, re.MULTILINE)
    return [{key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", line)} for line in lines]


def channels(path):
    with OpenEXR.File(str(path), separate_channels=True) as file:
        parts = file.parts
        return {
            name: channel.pixels.astype(float) for part in parts for name, channel in part.channels.items()
        }


def colours(path):
    found = channels(path)
    return np.dstack([found[name] for name in "RGB"])


def difference(path, reference):
    """The mean difference of two pictures, over the mean of the second."""
    wanted = colours(reference)
    return np.abs(colours(path) - wanted).mean() / wanted.mean()


def assert_agrees(frame=1, within=0.004):
    assert colours(f"own.{frame}.exr").std() > 0.01, "the picture shows nothing"
    assert difference(f"hydra.{frame}.exr", f"own.{frame}.exr") < within
