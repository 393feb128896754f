"""What the benchmarks of loading share: they write an input, and time one small frame of it."""

import multiprocessing
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path


def write_apart(write: Callable[..., None], *arguments: object) -> None:
    """Runs a writer in a process of its own, so that its memory does not count as the renderer's."""
    writer = multiprocessing.Process(target=write, args=arguments)
    writer.start()
    writer.join()


def usage_of(command: list[str]) -> resource.struct_rusage:
    """What the kernel says that a render took, with nothing cooked yet."""
    render = subprocess.Popen(command, env={**os.environ, "TETRACE_CACHE": ""}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(render.pid, 0)
    if status != 0:
        sys.exit("the render failed")
    return usage


def cost_of_frame(tetrace: str, path: Path, frame: int, flags: list[str]) -> str:
    """The CPU seconds and the peak memory of rendering a frame, with nothing cooked yet."""
    command = [tetrace, "render", str(path), "--frames", str(frame), "--size", "64x36", "--spp", "1"]
    command += ["--device", "cpu", "-o", str(path.with_suffix(".png")), *flags]
    usage = usage_of(command)
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"
