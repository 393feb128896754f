"""Exports a row of cards as USD with MaterialX, into a folder. Each glows with another of Blender's own node trees.

`expected.json` has what Cycles sees of them, at SIDE×SIDE pixels each, from the top left.
"""

import json
import sys
from pathlib import Path

import bpy

SIDE = 8
folder = Path(sys.argv[1])
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene


class Tree:
    def __init__(self, material):
        self.nodes, self.links = material.node_tree.nodes, material.node_tree.links
        self.uv = self.nodes.new("ShaderNodeTexCoord").outputs["UV"]

    def node(self, kind, *inputs, output=0, **settings):
        node = self.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, value in zip([socket for socket in node.inputs if socket.enabled], inputs):
            if isinstance(value, bpy.types.NodeSocket):
                self.links.new(value, socket)
            else:
                socket.default_value = value
        return node.outputs[output]


def mapping(tree):
    # It has no rotation, since Blender exports that as a `rotate3d`, which MaterialX turns the other way.
    return tree.node("Mapping", tree.uv, (1.5, 1.2, 0.3), (0, 0, 0), (0.7, 0.4, 1))


def maths(tree):
    wave = tree.node(
        "Math",
        tree.node("Math", tree.node("SeparateXYZ", tree.uv), 5, operation="MULTIPLY"),
        operation="SINE",
    )
    return tree.node("MapRange", wave, -1, 1, 0.1, 0.8)


def hue(tree):
    return tree.node("HueSaturation", 0.7, 0.8, 1.2, 1, tree.uv)


def blend(tree):
    inverted = tree.node("Invert", 0.8, tree.node("Gamma", tree.uv, 1.7))
    return tree.node("Mix", 0.3, inverted, (0.9, 0.2, 0.4, 1), output=2, data_type="RGBA")


def image(tree):
    picture = bpy.data.images.new("picture", SIDE // 2, SIDE // 2)
    picture.pixels = [part for texel in range(16) for part in (texel / 15, texel % 3 / 2, 0.4, 1)]
    picture.save(filepath=str(folder / "picture.png"))
    picture = bpy.data.images.load(str(folder / "picture.png"))
    return tree.node("TexImage", tree.uv, image=picture, interpolation="Closest")


TREES = [mapping, maths, hue, blend, image]
for place, build in enumerate(TREES):
    bpy.ops.mesh.primitive_plane_add(size=1, location=(place, 0, 0), rotation=(1.5707963, 0, 0))
    material = bpy.data.materials.new(build.__name__)
    bpy.context.object.data.materials.append(material)
    tree = Tree(material)
    surface = tree.nodes["Principled BSDF"]
    surface.inputs["Emission Strength"].default_value = 2
    tree.links.new(build(tree), surface.inputs["Emission Color"])
bpy.ops.wm.usd_export(filepath=str(folder / "cards.usda"), generate_materialx_network=True)

bpy.ops.object.camera_add(location=((len(TREES) - 1) / 2, -5, 0), rotation=(1.5707963, 0, 0))
scene.camera = bpy.context.object
scene.camera.data.type = "ORTHO"
scene.camera.data.ortho_scale = len(TREES)
scene.render.engine = "CYCLES"
scene.render.resolution_x, scene.render.resolution_y = SIDE * len(TREES), SIDE
scene.render.image_settings.file_format = "OPEN_EXR"
scene.render.filepath = str(folder / "cards.exr")
scene.cycles.samples = 1
scene.cycles.filter_width = 0.01
scene.cycles.use_denoising = False
bpy.ops.render.render(write_still=True)

values = list(bpy.data.images.load(scene.render.filepath).pixels)
width = scene.render.resolution_x
starts = [4 * (row * width + column) for row in reversed(range(SIDE)) for column in range(width)]
(folder / "expected.json").write_text(json.dumps([values[start : start + 3] for start in starts]))
