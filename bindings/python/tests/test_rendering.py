"""Frames and sequences, held against the `tetrace` command's."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import tetrace
from shots import QUAD, SQUARE, assert_same_channels, of_mesh, read_exr, three_tiles, tiles

FOREST = """
render = { size = [48, 32], spp = 2, frames = "1-2", aov = ["depth", "normal", "cryptomatte"] }
camera = { position = [0, 6, 26], look_at = [0, 4, 0] }
environment.daylight.elevation = 40
wind.speed = 15
assets.ground.file = "ground.obj"
# Only TOML 1.1 lets a table such as this one have several lines.
assets.oak = {
    builtin = "tree",
    triangles = 1000,
}
place = [{ asset = "ground" }]
scatter = [{ asset = "oak", table = "oaks.csv", on = "ground", wind = true }]
"""
GROUND = 64 * SQUARE
# Each row is x, y, z, rotation and scale.
OAKS = np.random.default_rng(0).uniform([-12, 0, -12, 0, 0.8], [12, 0, 4, 360, 1.2], (12, 5))


@pytest.fixture
def forest_file():
    folder = Path("shot")
    folder.mkdir()
    (folder / "ground.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in GROUND) + "f 1 2 3 4\n")
    np.savetxt(folder / "oaks.csv", OAKS, delimiter=",", header="x,y,z,rotation,scale", comments="")
    (folder / "forest.toml").write_text(FOREST)
    return folder / "forest.toml"


def test_a_forest_from_arrays_moves_and_has_the_pixels_of_its_files(forest_file, command, device):
    table = {"position": OAKS[:, :3], "rotation": OAKS[:, 3], "scale": OAKS[:, 4]}
    shot = tetrace.Shot(
        render={"size": (48, 32), "spp": np.int32(2), "aov": ["depth", "normal", "cryptomatte"]},
        camera={"position": np.array([0, 6, 26]), "look_at": [0, 4, 0], "fov": None},
        environment={"daylight": {"elevation": 40}},
        wind={"speed": 15},
        assets={
            "ground": {"file": tetrace.Mesh(GROUND, QUAD)},
            "oak": {"builtin": "tree", "triangles": 1000},
        },
        place=[{"asset": "ground"}],
        scatter=[{"asset": "oak", "table": table, "on": "ground", "wind": True}],
    )
    shot["render"]["frames"] = "1-2"
    renderer = tetrace.Renderer(shot, device=device)
    assert renderer.frames == (1, 2) and renderer.device == device
    first, second = renderer.render(), renderer.render(2)

    command("render", forest_file, "-o", "command.#.exr")
    assert_same_channels(first.channels, read_exr("command.1.exr"))
    assert_same_channels(second.channels, read_exr("command.2.exr"))
    np.testing.assert_array_equal(second.pixels[..., 1], second.channels["G"])
    second.save("saved.#.exr")
    assert_same_channels(read_exr("saved.2.exr"), second.channels)

    # Depth comes from the pixels' centres, so only motion can change it.
    assert np.count_nonzero(first.channels["Z"] != second.channels["Z"]) > 20


def test_an_opened_shot_shares_the_commands_frames_until_it_is_changed(
    forest_file, command, device, monkeypatch
):
    names = Path("frame.#.exr").absolute()
    command("render", forest_file, "--frames", "1", "-o", names)
    assert tetrace.Renderer(forest_file, device=device).render_sequence(names, [1]) == []

    shot = tetrace.Shot.open(forest_file)
    monkeypatch.chdir("/")
    assert tetrace.Renderer(pickle.loads(pickle.dumps(shot)), device=device).render_sequence(names) == [2]
    shot["scatter"][0]["tint"] = [1, 0, 0]
    assert tetrace.Renderer(shot, device=device).render_sequence(names) == [1, 2]


def test_a_stage_opens_as_a_shot_that_can_be_added_to(device):
    Path("set.usda").write_text(
        '#usda 1.0\ndef Mesh "Floor" {\n uniform token subdivisionScheme = "none"\n'
        "point3f[] points = [(-1, 0, -1), (-1, 0, 1), (1, 0, 0)]\n"
        "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]\n}\n"
    )
    shot = tetrace.Shot.open("set.usda")
    assert shot == {"stage": {"file": "set.usda"}}
    assert tetrace.Renderer(shot, device=device).copy_names([0]) == ["/Floor"]
    shot.update(three_tiles())
    assert tetrace.Renderer(shot, device=device).copy_names([0, 3]) == ["/Floor", "tile/3"]


MESH_CHANGES = {
    "points": SQUARE + [0, 1e-3, 0],
    "faces": [[1, 2, 3, 0]],
    "normals": [[0, 1, 0]] * 4,
    "smooth": True,
    "uvs": np.zeros((4, 2)),
    "colors": np.ones((4, 3)),
    "materials": ["other"],
}


@pytest.mark.parametrize("key", MESH_CHANGES)
def test_each_array_of_a_mesh_counts_among_a_frames_inputs(key, device):
    def written(**changes):
        mesh = tetrace.Mesh(**{"points": SQUARE, "faces": QUAD} | changes)
        return tetrace.Renderer(of_mesh(mesh), device=device).render_sequence("frame.exr")

    assert written() == [1]
    assert written(points=SQUARE.astype(np.float32)) == []
    assert written(**{key: MESH_CHANGES[key]}) == [1]


def test_a_tables_cells_and_a_renderers_edits_count_among_a_frames_inputs(device):
    def written(table):
        return tetrace.Renderer(tiles(table), device=device).render_sequence("frame.exr")

    table = {"x": np.array([0.0, 2.0]), "y": 0, "z": 0, "name": ["ab", "c"]}
    assert written(table) == [1]
    assert written(copy.deepcopy(table)) == []
    table["x"][1] = np.nextafter(2.0, 3.0)
    assert written(table) == [1]
    table["name"] = ["a", "bc"]
    assert written(table) == [1]

    renderer = tetrace.Renderer(tiles(table), device=device)
    assert renderer.render_sequence("frame.exr") == []
    renderer.tint_copies(0, [1, 0, 0])
    assert renderer.render_sequence("frame.exr") == [1]


def test_a_frame_outlives_its_renderer_and_cannot_be_changed(device):
    frame = tetrace.Renderer(three_tiles(), device=device).render()
    assert frame.pixels.shape == (8, 8, 4) and frame.pixels.dtype == np.float32
    for array in (frame.pixels, frame.channels["albedo.R"]):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 0
    frame.save(Path("frame.png"))
    assert Path("frame.png").read_bytes().startswith(b"\x89PNG")
