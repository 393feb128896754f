"""Meshes and tables from arrays, as rays and passes find them."""

import tracemalloc

import numpy as np
import pytest
import tetrace
from shots import DOWN, QUAD, SQUARE, from_above, layer, of_mesh, tiles

MATTE = {"specular": 0}


def test_rays_give_distances_points_and_names(device):
    renderer = tetrace.Renderer(
        tiles({"x": [0, 2], "y": [1, 3], "z": 0, "name": ["", "søjle"]}), device=device
    )
    hits = renderer.trace([[0.25, 5, 0.1], [2, 5, 0.1], [9, 5, 0]], [0, -7, 0])
    np.testing.assert_allclose(hits.distance, [4, 2, np.inf], atol=1e-5)
    np.testing.assert_allclose(hits.point, [[0.25, 1, 0.1], [2, 3, 0.1], [np.nan] * 3], atol=1e-5)
    assert list(hits.copy) == ["tile/1", "søjle", ""]

    fan = renderer.trace([0, 5, 0.1], [[0, -1, 0], [1, -1, 0]])
    np.testing.assert_allclose(fan.distance, [4, 8**0.5], atol=1e-5)
    assert renderer.trace(np.empty((0, 3)), DOWN).point.shape == (0, 3)


def test_a_million_copies_need_no_python_objects(device):
    side = 1000
    x, z = np.divmod(np.arange(side * side), side)
    shot = tiles({"x": x, "y": (x + z) % 7, "z": z})
    tracemalloc.start()
    renderer = tetrace.Renderer(shot, device=device)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    # Columns are converted one at a time, and a Python float would take 24 bytes.
    assert peak < 24 * len(x)

    # These are more rays than one batch.
    rows = np.arange(0, len(x), 3)
    hits = renderer.trace(np.stack([x[rows] + 0.2, np.full(len(rows), 9), z[rows] + 0.1], axis=1), DOWN)
    np.testing.assert_allclose(hits.point[:, 1], (x + z)[rows] % 7, atol=1e-3)
    assert hits.copy[-1] == "tile/1000000"


def test_columns_of_vectors_turn_scale_and_tint_copies(device):
    quarter_turn = [0, 0.5**0.5, 0, 0.5**0.5]
    table = {
        "position": [[-2.5, 0, 0], [2, 0, 0.5]],
        "orient": [quarter_turn, [0, 0, 0, 1]],
        "scale": [[4, 1, 1], [2, 1, 1]],
        "tint": [[1, 0, 0], [0, 0.5, 1]],
    }
    shot = tiles(table)
    shot["environment"]["color"] = [0, 0, 0]
    expected = np.zeros((8, 8, 3))
    expected[2:6, 1] = [1, 0, 0]
    expected[4, 5:7] = [0, 0.5, 1]
    np.testing.assert_allclose(
        layer(tetrace.Renderer(shot, device=device).render(), "albedo"), expected, atol=0.02
    )


@pytest.mark.parametrize(
    "table",
    [
        np.array(
            [(1, 2, 0, b"a"), (3, 4, 0, b"b")], [("x", "u1"), ("y", ">f4"), ("z", ">i8"), ("name", "S1")]
        ),
        {
            "x": np.arange(4.0)[1::2],
            "y": np.array([4, 2.0], object)[::-1],
            "z": 0,
            "name": np.array(["a", "b"], object),
        },
        {"P": np.asfortranarray([[1, 2, 0], [3, 4, 0]]), "name": np.array(["a", "b"], ">U3")},
    ],
)
def test_a_table_may_have_any_layout(table, device):
    hits = tetrace.Renderer(tiles(table), device=device).trace([[1, 9, 0.1], [3, 9, 0.1]], DOWN)
    np.testing.assert_allclose(hits.point[:, 1], [2, 4], atol=1e-5)
    assert list(hits.copy) == ["a", "b"]


def test_tracks_move_agents(device):
    tracks = {"name": 7, "frame": [1, 25], "x": [0, 12], "y": 0, "z": 0}
    shot = from_above(
        assets={"tile": {"file": tetrace.Mesh(SQUARE, QUAD)}}, scatter=[{"asset": "tile", "tracks": tracks}]
    )
    renderer = tetrace.Renderer(shot, device=device)
    origins = [[0.1, 5, 0.2], [6.1, 5, 0.2], [12.1, 5, 0.2]]
    seen = [list(renderer.trace(origins, DOWN, frame).copy) for frame in (1, 13, 25)]
    assert seen == [["7", "", ""], ["", "7", ""], ["", "", "7"]]


def test_faces_have_their_own_materials_colours_and_normals(device):
    points = np.concatenate([4 * SQUARE - [2, 0, 0], 4 * SQUARE + [2, 0, 0]])
    mesh = tetrace.Mesh(
        points,
        [[0, 1, 2, 3], [4, 5, 6, 7]],
        materials=["wood", "leaf"],
        colors=np.repeat([[1, 1, 1], [0.5, 0.5, 0.5]], 4, axis=0),
        normals=np.broadcast_to([[[0.6, 0.8, 0]], [[0, 0.8, 0.6]]], (2, 4, 3)),
    )
    materials = {"wood": {"base_color": [1, 0, 0], **MATTE}, "leaf": {"base_color": [0, 1, 0], **MATTE}}
    frame = tetrace.Renderer(of_mesh(mesh, materials=materials), device=device).render()
    np.testing.assert_allclose(layer(frame, "albedo")[4, [1, 6]], [[1, 0, 0], [0, 0.5, 0]], atol=0.02)
    np.testing.assert_allclose(layer(frame, "N", "XYZ")[4, [1, 6]], [[0.6, 0.8, 0], [0, 0.8, 0.6]], atol=0.01)


def test_uvs_start_at_an_images_bottom_left(device):
    # The top left of this picture is red, and the rest is black.
    source = tiles({"x": [-2], "y": 0, "z": -2, "scale": 4})
    source["assets"]["tile"]["materials"] = {"default": {"emission": [1, 0, 0], **MATTE}}
    source["environment"]["color"] = [0, 0, 0]
    tetrace.Renderer(source, device=device).render().save("map.png")

    mesh = tetrace.Mesh(8 * SQUARE, QUAD, uvs=[[0, 1], [0, 0], [1, 0], [1, 1]])
    materials = {"default": {"base_color": [1, 1, 1], "base_color_texture": "map.png", **MATTE}}
    red = tetrace.Renderer(of_mesh(mesh, materials=materials), device=device).render().channels["albedo.R"]
    assert red[1, 1] > 0.5 and max(red[1, 6], red[6, 1], red[6, 6]) < 0.05


def test_a_smooth_roof_turns_its_normals_up_towards_its_ridge(device):
    points = [[x, 4 - abs(x), z] for x in (-4, 0, 4) for z in (-4, 4)]
    faces = [[0, 1, 3, 2], [2, 3, 5, 4]]

    def normals_y(smooth):
        shot = of_mesh(tetrace.Mesh(points, faces, smooth=smooth))
        return tetrace.Renderer(shot, device=device).render().channels["N.Y"][4, :4]

    np.testing.assert_allclose(normals_y(False), 0.5**0.5, atol=0.01)
    smooth = normals_y(True)
    assert np.all(np.diff(smooth) > 0) and smooth[-1] > 0.98


def test_a_mesh_with_frames_plays_them_at_its_rate_and_can_be_cooked(device):
    rising = tetrace.Mesh([SQUARE + [0, height, 0] for height in (0, 1, 3, 2)], QUAD)

    def heights(shot):
        renderer = tetrace.Renderer(shot, device=device)
        return [renderer.trace([0.1, 9, 0.2], DOWN, frame).point[0, 1] for frame in range(1, 6)]

    np.testing.assert_allclose(heights(of_mesh(rising)), [0, 1, 3, 2, 0], atol=0.01)
    np.testing.assert_allclose(heights(of_mesh(rising, fps=12)), [0, 0.5, 1, 2, 3], atol=0.01)

    cooked = tetrace.cook(rising, "rising.cage", tolerance=0.01)
    assert cooked.tets > 0 and cooked.max_error <= 0.01
    np.testing.assert_allclose(heights(of_mesh("rising.cage")), [0, 1, 3, 2, 0], atol=0.02)
