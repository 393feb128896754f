"""Exceptions, warnings, and arguments that must not crash the interpreter."""

import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import tetrace
from shots import DOWN, QUAD, SQUARE, from_above, of_mesh, three_tiles, tiles


def raised(kind, exit_code, cause, call, *arguments, **keywords):
    with pytest.raises(kind, match=cause) as caught:
        call(*arguments, **keywords)
    assert isinstance(caught.value, tetrace.Error) and caught.value.exit_code == exit_code
    assert type(pickle.loads(pickle.dumps(caught.value))) is kind
    return caught.value


def run_python(script, **environment):
    """Runs a script in a process of its own, and returns what it has printed."""
    words = [sys.executable, "-c", script]
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_wrong_usage_is_2():
    error = raised(
        tetrace.UsageError, 2, "no device `metal`", tetrace.Renderer, three_tiles(), device="metal"
    )
    assert isinstance(error, ValueError)
    raised(tetrace.UsageError, 2, "must end in .cage", tetrace.cook, "builtin:sphere:100", "ball.obj")
    raised(tetrace.UsageError, 2, "neither a .toml nor a stage", tetrace.Shot.open, "oak.glb")


def test_bad_input_is_3_and_names_its_line():
    raised(tetrace.InputError, 3, "absent.toml: cannot be read", tetrace.Shot.open, "absent.toml")
    raised(tetrace.InputError, 3, "absent.glb: cannot be read", tetrace.Renderer, "absent.glb")
    Path("broken.toml").write_text("\n\nfps = = 3")
    raised(tetrace.InputError, 3, "broken.toml.* line 3", tetrace.Shot.open, "broken.toml")
    Path("typo.toml").write_text("\n\n\nfpss = 3")
    raised(
        tetrace.InputError,
        3,
        "(?s)typo.toml.* line 4.*`fps`",
        tetrace.Renderer,
        tetrace.Shot.open("typo.toml"),
    )


def tube(rings, sides):
    """The points and the quads of a torus."""
    along, around = np.meshgrid(np.arange(rings), np.arange(sides), indexing="ij")
    turn, twist = 2 * np.pi * along / rings, 2 * np.pi * around / sides
    radius = 2 + np.cos(twist)
    points = np.stack([radius * np.cos(turn), radius * np.sin(turn) + 3, np.sin(twist)], axis=-1)
    steps = [(0, 0), (1, 0), (1, 1), (0, 1)]
    faces = np.stack([(along + a) % rings * sides + (around + b) % sides for a, b in steps], axis=-1)
    return points.reshape(-1, 3), faces.reshape(-1, 4)


def test_a_hole_fails_validation_with_4(device):
    def in_wind(points, faces):
        shot = of_mesh(tetrace.Mesh(points, faces), grid=[2, 2, 1])
        shot["place"][0]["wind"] = {"strength": 0.1}
        return shot

    points, faces = tube(24, 12)
    assert tetrace.validate(in_wind(points, faces), device=device, rays=5000) >= 5000
    holed = in_wind(points, faces[1:])
    raised(tetrace.ValidationError, 4, "source_holes = 1", tetrace.validate, holed, device=device, rays=5000)


def test_a_missing_gpu_is_5():
    script = """
import tetrace
try:
    tetrace.Renderer("builtin:sphere:100", device="cuda")
except tetrace.DeviceError as error:
    print(error.exit_code, error)
"""
    assert run_python(script, CUDA_VISIBLE_DEVICES="").startswith("5 ")


def test_a_shot_that_cannot_fit_is_6():
    script = """
import resource, tetrace
resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
shot = tetrace.Shot(
    camera={"position": [0, 9, 9], "look_at": [0, 0, 0]},
    render={"size": [16384, 16384], "aov": ["splits"]},
    assets={"ball": {"builtin": "sphere", "triangles": 100}},
    place=[{"asset": "ball"}],
)
try:
    tetrace.Renderer(shot, device="cpu")
except tetrace.OutOfMemoryError as error:
    print(error.exit_code, isinstance(error, MemoryError), error)
"""
    printed = run_python(script, RAYON_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1")
    assert printed.startswith("6 True") and "ulimit -d" in printed


def test_a_failed_write_is_7(device):
    Path("file").touch()
    renderer = tetrace.Renderer(three_tiles(), device=device)
    error = raised(tetrace.WriteError, 7, "file/frame.exr", renderer.render().save, "file/frame.exr")
    assert isinstance(error, OSError)
    raised(tetrace.WriteError, 7, "file/frame.1.exr", renderer.render_sequence, "file/frame.#.exr")
    raised(tetrace.WriteError, 7, "file/ball.cage", tetrace.cook, "builtin:sphere:100", "file/ball.cage")


def test_each_exit_code_of_the_command_has_one_exception():
    page = (Path(__file__).parents[3] / "docs/commands.md").read_text()
    rows = page.partition("## Exit codes")[2].partition("\n## ")[0].splitlines()
    cells = [row.split("|")[1].split(",")[0].strip() for row in rows if row.startswith("|")]
    failures = [int(cell) for cell in cells if cell.isdigit() and cell != "0"]
    assert sorted(kind.exit_code for kind in tetrace.Error.__subclasses__()) == failures


def test_a_warning_points_at_the_callers_line_and_can_be_made_an_error(device):
    shot = tiles({"x": [0], "y": 0, "z": 0, "age": 3})
    with pytest.warns(tetrace.TetraceWarning, match="the column `age`") as heard:
        tetrace.Renderer(shot, device=device)
    assert [warning.filename for warning in heard] == [__file__]

    warnings.simplefilter("error", tetrace.TetraceWarning)
    with pytest.raises(tetrace.TetraceWarning, match="the column `age`"):
        tetrace.Renderer(shot, device=device)


def endless_list():
    items = []
    items.extend([items, items])
    return items


def mesh_with(**arrays):
    return of_mesh(tetrace.Mesh(**{"points": SQUARE, "faces": QUAD} | arrays))


def tiles_with(**columns):
    return tiles({"x": [0, 1], "y": 0, "z": 0} | columns)


HUGE = 10**13

BAD_SHOTS = {
    "point 4, but there are 4": mesh_with(faces=[[0, 1, 4]]),
    "point -1": mesh_with(faces=[[0, 1, -1]]),
    "point 4294967296": mesh_with(faces=[[0, 1, 2**32]]),
    "whole numbers": mesh_with(faces=[[0, 1, 2.5]]),
    "rows of one length": mesh_with(faces=[[0, 1, 2], [0, 1, 2, 3]]),
    "3 or more corners": mesh_with(faces=np.empty((0, 3), int)),
    "coordinates must be numbers": mesh_with(points=SQUARE * np.nan),
    "numbers within": mesh_with(points=SQUARE * 1e300),
    "must be numbers": mesh_with(points=[SQUARE, SQUARE * np.nan]),
    "not complex128": mesh_with(points=SQUARE * 1j),
    r"\(4, 2\) or \(1, 4, 2\)": mesh_with(uvs=np.zeros((3, 2))),
    "colour is negative": mesh_with(colors=-np.ones((4, 3))),
    "takes no normals": mesh_with(points=[SQUARE, SQUARE], normals=np.ones((4, 3))),
    "points are over the limit": mesh_with(points=np.broadcast_to(0.0, (HUGE, 3))),
    "triangles are over the limit": mesh_with(faces=np.broadcast_to(0, (HUGE, 3))),
    "rows are over the limit": tiles_with(x=np.broadcast_to(0.0, HUGE)),
    "`x` has 2 rows, and `z` has 1": tiles_with(z=[0]),
    "row 2: its `y` is not a number": tiles_with(y=[0, np.nan]),
    "row 1: its `scale` is not a number": tiles_with(scale=["1", "2"]),
    "all numbers or all text": tiles_with(name=["a", None]),
    "not Unicode": tiles_with(name=["a", "\ud800"]),
    "mean the same": tiles_with(position=np.zeros((2, 3))),
    "it has no rows": tiles_with(x=[]),
    "needs the columns x, y and z": tiles({}),
    "a path or a dict of columns": tiles(np.zeros((2, 3))),
    "nested to 80 levels": from_above(fps=endless_list()),
    "values in .'fps'. are over the limit": from_above(fps=np.empty((HUGE, 0))),
    "must be from": from_above(first_frame=2**70),
    "must be text": from_above(assets={1: {}}),
    "cannot be of the type Mesh": from_above(environment={"file": tetrace.Mesh(SQUARE, QUAD)}),
}


@pytest.mark.parametrize("cause", BAD_SHOTS)
def test_a_bad_shot_is_refused_with_its_cause(cause):
    with pytest.raises((tetrace.UsageError, tetrace.InputError), match=cause):
        tetrace.Renderer(BAD_SHOTS[cause], device="cpu")


def test_a_renderer_goes_on_after_bad_arguments(device):
    renderer = tetrace.Renderer(three_tiles(), device=device)
    calls = {
        "a frame must be from": lambda: renderer.render(2**31),
        "a sequence may have": lambda: renderer.render_sequence("frame.#.exr", range(HUGE)),
        "####": lambda: renderer.render_sequence("frame.exr", [1, 2]),
        "no direction": lambda: renderer.trace([0, 1, 0], [0, 0, 0]),
        "no origin": lambda: renderer.trace([np.nan, 1, 0], DOWN),
        "must have the shape": lambda: renderer.trace([0, 1], DOWN),
        "2 origins but 3 directions": lambda: renderer.trace([[0, 1, 0]] * 2, [DOWN] * 3),
        "rays are over the limit": lambda: renderer.trace(np.broadcast_to(0.0, (HUGE, 3)), DOWN),
        "copies are over the limit": lambda: renderer.remove_copies(np.broadcast_to(0, HUGE)),
    }
    for cause, call in calls.items():
        raised(tetrace.UsageError, 2, cause, call)
    with pytest.raises(TypeError):
        renderer.render(1.5)
    for frame in (-(2**31), 2**31 - 1):
        assert renderer.render(frame).channels["albedo.R"][4, 1] > 0.9


def test_a_forked_process_is_refused_instead_of_hanging():
    script = """
import os, tetrace
renderer = tetrace.Renderer("builtin:sphere:100", device="cpu")
if os.fork() == 0:
    for call in (renderer.render, lambda: tetrace.Renderer("builtin:sphere:100", device="cpu")):
        try:
            call()
        except tetrace.UsageError as error:
            print(error)
else:
    assert os.wait()[1] == 0
"""
    assert run_python(script).count("`spawn`") == 2
