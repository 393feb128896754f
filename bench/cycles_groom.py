"""Renders one still groom on the CPU with Cycles and with builds of Tetrace, as Chiang's hair under a sun and a sky.

Usage: cycles_groom.py GROOM.usdc TETRACE... It needs Blender's `bpy`, and measures as cycles_render.py does. Cycles
renders it as its default ribbons, and as the round curves that Tetrace traces. The groom must name no unit.
"""

import math
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import mathutils
from cycles_render import (
    BOUNCES,
    FOV,
    HEIGHT,
    SKY,
    SUN_DIRECTION,
    SUN_INTENSITY,
    WIDTH,
    measure,
    render_with_cycles,
    render_with_tetrace,
    set_up_cycles,
)

# A sample is so quick that fewer would be lost in the time to load.
MANY_SAMPLES = 400
MELANIN = 0.35
ROUGHNESS = 0.3
# The camera looks from this way, with Y up, and from this many of the groom's diagonals away.
VIEW = mathutils.Vector((0.8, 0.25, 0.55)).normalized()
DISTANCE = 0.85


def hair_material() -> Any:
    material = bpy.data.materials.new("hair")
    nodes = material.node_tree.nodes
    hair = nodes.new("ShaderNodeBsdfHairPrincipled")
    hair.model = "CHIANG"
    hair.parametrization = "MELANIN"
    hair.inputs["Melanin"].default_value = MELANIN
    hair.inputs["Melanin Redness"].default_value = 0.0
    hair.inputs["Roughness"].default_value = ROUGHNESS
    hair.inputs["Radial Roughness"].default_value = ROUGHNESS
    hair.inputs["Offset"].default_value = math.radians(2.0)
    material.node_tree.links.new(hair.outputs[0], nodes["Material Output"].inputs["Surface"])
    return material


def import_groom(groom: Path) -> list[Any]:
    """Gives Blender the groom, and returns the corners of its box with Y up."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.wm.usd_import(filepath=str(groom), apply_unit_conversion_scale=False)
    bpy.context.view_layer.update()
    material = hair_material()
    corners = []
    for curves in (each for each in bpy.context.scene.objects if each.type == "CURVES"):
        curves.data.materials.clear()
        curves.data.materials.append(material)
        corners += [curves.matrix_world @ mathutils.Vector(corner) for corner in curves.bound_box]
    return [mathutils.Vector((corner.x, corner.z, -corner.y)) for corner in corners]


def write_shot(folder: Path, groom: Path, camera: Any, target: Any) -> Path:
    (folder / groom.name).symlink_to(groom)
    hair = f"melanin = {MELANIN}, redness = 0, roughness = {ROUGHNESS}, azimuthal_roughness = {ROUGHNESS}"
    shot = folder / "groom.toml"
    shot.write_text(f"""
        render = {{ size = [{WIDTH}, {HEIGHT}], bounces = {BOUNCES}, lod = 0 }}
        camera = {{ position = {list(camera)}, look_at = {list(target)}, fov = {FOV} }}
        environment.color = {list(SKY)}
        light = [{{ type = "sun", direction = {list(SUN_DIRECTION)}, intensity = {SUN_INTENSITY} }}]
        assets.groom = {{ file = "{groom.name}", materials."*".hair = {{ {hair} }} }}
        place = [{{ asset = "groom" }}]
    """)
    return shot


def main() -> None:
    groom = Path(sys.argv[1]).resolve()
    corners = import_groom(groom)
    low, high = (mathutils.Vector([pick(axis) for axis in zip(*corners, strict=True)]) for pick in (min, max))
    target = (low + high) / 2
    camera = target + VIEW * DISTANCE * (high - low).length
    set_up_cycles(tuple(camera), tuple(target))
    with tempfile.TemporaryDirectory() as name:
        picture = Path(name) / "picture.exr"
        results = {}
        for shape in ("RIBBONS", "THICK"):
            bpy.context.scene.cycles_curves.shape = shape
            results[f"Cycles, {shape.lower()}"] = measure(render_with_cycles, picture, MANY_SAMPLES)
        shot = write_shot(Path(name), groom, camera, target)
        for binary in sys.argv[2:]:
            results[binary] = measure(partial(render_with_tetrace, binary, shot), picture, MANY_SAMPLES)
    for renderer, result in results.items():
        print(f"{renderer}: {result}")


if __name__ == "__main__":
    main()
