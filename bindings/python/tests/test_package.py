"""The wheel's types, its manual, and its way to NVRTC."""

import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import tetrace

CHECKOUT = Path(__file__).parents[3]
MANUAL = (CHECKOUT / "docs/python.md").read_text()


def test_the_package_is_installed_with_its_types():
    folder = Path(tetrace.__file__).parent
    assert not folder.is_relative_to(CHECKOUT / "bindings")
    assert (folder / "py.typed").is_file() and (folder / "_tetrace.pyi").is_file()
    assert tetrace.__version__ == importlib.metadata.version("tetrace")


def test_the_package_has_the_version_of_the_command():
    manifest = (CHECKOUT / "Cargo.toml").read_text()
    assert f'\nversion = "{tetrace.__version__}"\n' in manifest


def test_the_manuals_examples_run():
    examples = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    exec(compile("\n".join(examples), "docs/python.md", "exec"), {})  # noqa: S102
    assert all(
        Path(name).is_file() for name in ["oak.png", "edited.png", "frames/forest.0004.exr", "deer.cage"]
    )


def test_the_manual_names_every_public_item():
    members = [name for kind in (tetrace.Renderer, tetrace.Frame) for name in vars(kind) if name[0] != "_"]
    assert [name for name in tetrace.__all__ + members if not re.search(rf"[`.]{name}\b", MANUAL)] == []


def test_nvidias_package_compiles_a_kernel_with_no_library_path():
    """It needs the `cuda` extra, and no GPU. The library is asked for by its bare name, as Tetrace asks."""
    script = """
import contextlib, ctypes, tetrace
with contextlib.suppress(tetrace.InputError):
    tetrace.Renderer("absent.toml", device="cuda")
nvrtc = ctypes.CDLL("libnvrtc.so.12")
program = ctypes.c_void_p()
assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void idle() {}", b"idle.cu", 0, None, None) == 0
assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
"""
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
