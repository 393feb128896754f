"""Exports each of Blender's kinds of light as a USD stage, and renders it with Cycles, in the working folder.

It prints the name of each stage, and of Cycles' picture of it.
"""

import json
import math
from pathlib import Path

import bpy
import numpy as np
import OpenEXR

SIDE, SAMPLES = 24, 1024


def lit_set():
    """A floor and a card that casts a shadow, both matte, with a camera and no light."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.render.resolution_x = scene.render.resolution_y = SIDE
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.cycles.samples = SAMPLES
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.max_bounces = 0
    scene.cycles.pixel_filter_type = "BOX"

    material = bpy.data.materials.new("Matte")
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (0.6, 0.6, 0.6, 1)
    inputs["Specular IOR Level"].default_value = 0
    for size, height in [(18, 0), (0.8, 0.5)]:
        bpy.ops.mesh.primitive_plane_add(size=size, location=(0, 0, height))
        bpy.context.object.data.materials.append(material)
    bpy.ops.object.camera_add(location=(0, -4, 3.5), rotation=(math.radians(49), 0, 0))
    scene.camera = bpy.context.object
    return scene


def lamp(kind, scale=(1, 1, 1), **values):
    def build(_):
        bpy.ops.object.light_add(type=kind, location=(-1, 0.3, 2), rotation=(0.1, -0.4, 0.5))
        bpy.context.object.scale = scale
        for name, value in values.items():
            setattr(bpy.context.object.data, name, value)

    return build


def world(scene):
    v, u = (np.mgrid[0:128, 0:256] + 0.5) / 128 * math.pi
    glow = 12 * np.exp(-8 * ((u - 1.2) ** 2 + (v - 0.9) ** 2))
    texels = np.stack([0.1 + glow, 0.1 + 0.6 * glow, 0.4 + 0.3 * np.sin(u) * np.sin(v)], -1)
    OpenEXR.File({}, {"RGB": texels.astype(np.float32)}).write("sky.exr")

    scene.world = bpy.data.worlds.new("World")
    tree = scene.world.node_tree
    texture = tree.nodes.new("ShaderNodeTexEnvironment")
    texture.image = bpy.data.images.load(str(Path("sky.exr").resolve()))
    mapping = tree.nodes.new("ShaderNodeMapping")
    mapping.inputs["Rotation"].default_value = (0, 0, 0.7)
    tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["Generated"], mapping.inputs["Vector"])
    tree.links.new(mapping.outputs["Vector"], texture.inputs["Vector"])
    tree.links.new(texture.outputs["Color"], tree.nodes["Background"].inputs["Color"])


BUILDS = {
    "point": lamp("POINT", energy=100, shadow_soft_size=0),
    "sphere": lamp("POINT", energy=100, shadow_soft_size=0.4, use_soft_falloff=False, color=(1, 0.5, 0.2)),
    "spot": lamp("SPOT", energy=100, shadow_soft_size=0, spot_size=math.radians(70), spot_blend=0),
    "rectangle": lamp("AREA", energy=30, shape="RECTANGLE", size=2, size_y=0.5),
    "stretched_disc": lamp("AREA", scale=(2, 0.5, 1.5), energy=30, shape="DISK", size=1),
    "world": world,
}

pictures = {}
for name, build in BUILDS.items():
    scene = lit_set()
    build(scene)
    bpy.ops.wm.usd_export(filepath=str(Path(f"{name}.usda").resolve()))
    scene.render.filepath = str(Path(f"{name}.exr").resolve())
    bpy.ops.render.render(write_still=True)
    pictures[f"{name}.usda"] = f"{name}.exr"
print(json.dumps(pictures))
