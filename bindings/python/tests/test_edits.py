"""An edit gives the pixels of a shot that was written that way, and one that is refused changes nothing."""

import numpy as np
import pytest
import tetrace
from shots import DOWN, assert_same_channels, three_tiles, tiles

SUN = {"type": "sun", "direction": [1, -2, 0], "intensity": 2}
LAMP = {"type": "point", "position": [1, 2, 0], "color": [3, 1, 0]}


def at(x, y, z):
    transform = np.eye(4)
    transform[:3, 3] = [x, y, z]
    return transform


def assert_renders_as(renderer, shot):
    assert_same_channels(
        renderer.render().channels, tetrace.Renderer(shot, device=renderer.device).render().channels
    )


def test_the_camera_lights_and_materials_are_edited_by_a_shots_keys(device):
    shot = three_tiles()
    shot["light"] = [SUN, SUN]
    renderer = tetrace.Renderer(shot, device=device)
    before = renderer.render()

    camera = {"position": [0, 3, 5], "look_at": [0, 0, 0]}
    renderer.set_camera(**camera)
    first, second = renderer.lights
    renderer.remove_light(first)
    renderer.set_light(second, **LAMP)
    third = renderer.add_light(**SUN)
    assert renderer.lights == [second, third] and third != first
    assert renderer.materials == ["tile/default"]
    renderer.change_material("tile/default", base_color=[0.2, 0.9, 0.1])

    shot.update(camera=camera, light=[LAMP, SUN])
    shot["assets"]["tile"]["materials"]["default"]["base_color"] = [0.2, 0.9, 0.1]
    assert_renders_as(renderer, shot)
    assert not np.array_equal(renderer.render().pixels, before.pixels)


def test_copies_keep_their_ids_while_others_come_and_go(device):
    renderer = tetrace.Renderer(three_tiles(), device=device)
    first, second, third = renderer.find_copies("tile/?")
    renderer.remove_copies([first])
    added = renderer.add_copies(third, "new", [at(-1.5, 0, -2.5), at(1.5, 0, -2.5)])
    renderer.move_copies([third, second], [at(3.5, 1, 3.5), at(-3.5, 2, 3.5)])
    renderer.tint_copies([second, added[1]], [[1, 0, 0], [0, 0, 1]])

    assert list(renderer.find_copies()) == [second, third, *added]
    assert list(renderer.find_copies("new/*")) == list(added)
    assert renderer.copy_names([added[1], second, second]) == ["new/2", "tile/2", "tile/2"]
    assert len(renderer.find_copies("absent")) == 0
    table = {
        "position": [[-3.5, 2, 3.5], [3.5, 1, 3.5], [-1.5, 0, -2.5], [1.5, 0, -2.5]],
        "tint": [[1, 0, 0], [1, 1, 1], [1, 1, 1], [0, 0, 1]],
    }
    assert_renders_as(renderer, tiles(table))


def test_a_transforms_columns_are_a_copys_axes(device):
    renderer = tetrace.Renderer(three_tiles(), device=device)
    # Its X axis climbs by half of what it covers.
    renderer.move_copies(0, [[1, 0, 0, 0], [0.5, 1, 0, 3], [0, 0, 1, 0], [0, 0, 0, 1]])
    np.testing.assert_allclose(renderer.trace([0.4, 9, -0.1], DOWN).point, [[0.4, 3.2, -0.1]], atol=1e-5)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda renderer: renderer.move_copies([0, 3], at(1, 1, 1)), "no copy 3"),
        (lambda renderer: renderer.move_copies([0, 1], [at(1, 1, 1), at(np.nan, 0, 0)]), "within"),
        (lambda renderer: renderer.move_copies([0, 1], at(1, 1, 1).T), "transpose"),
        (lambda renderer: renderer.move_copies([0, 1, 2], [at(1, 1, 1)] * 2), "3 copies but 2"),
        (lambda renderer: renderer.tint_copies([0, 1], [[1, 0, 0], [-1, 0, 0]]), "negative"),
        (lambda renderer: renderer.tint_copies([0, 1], [[1, 0, 0], [1e300, 0, 0]]), "numbers"),
        (lambda renderer: renderer.add_copies(0, "new", [at(1, 1, 1), at(np.inf, 0, 0)]), "within"),
        (lambda renderer: renderer.remove_copies([0, -1]), "no copy -1"),
        (lambda renderer: renderer.remove_copies([True, False, True]), "whole numbers"),
        (lambda renderer: renderer.remove_light(0), "no light 0"),
        (lambda renderer: renderer.change_material("tile/bark", metallic=1), "no material `tile/bark`"),
        (
            lambda renderer: renderer.change_material("tile/default", metallic=1, rough=1),
            "did you mean `roughness`",
        ),
        (lambda renderer: renderer.add_light(type="sun"), "direction"),
    ],
)
def test_an_edit_that_is_refused_changes_nothing(edit, cause, device):
    renderer = tetrace.Renderer(three_tiles(), device=device)
    assert renderer.render_sequence("frame.exr") == [1]
    with pytest.raises(tetrace.Error, match=cause):
        edit(renderer)
    assert_renders_as(renderer, three_tiles())
    assert renderer.render_sequence("frame.exr") == []
