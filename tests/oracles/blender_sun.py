"""Exports a sunlit floor with a custom attribute as glTF in Blender's default units, and prints Cycles' brightness."""

import json
import os

import bpy

bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
bpy.ops.mesh.primitive_plane_add(size=20)
floor = bpy.context.object.data
floor.attributes.new("_STIFFNESS", "FLOAT", "POINT")
material = bpy.data.materials.new("floor")
material.node_tree.nodes["Principled BSDF"].inputs["Specular IOR Level"].default_value = 0
floor.materials.append(material)
bpy.ops.object.light_add(type="SUN", rotation=(0.6, 0, 0))
bpy.context.object.data.energy = 3
bpy.ops.object.camera_add(location=(0, 0, 4))
scene.camera = bpy.context.object
bpy.ops.export_scene.gltf(filepath="sun.glb", export_cameras=True, export_lights=True, export_attributes=True)

scene.render.engine = "CYCLES"
scene.cycles.samples = 16
scene.cycles.use_denoising = False
scene.render.resolution_x = scene.render.resolution_y = 8
scene.render.image_settings.file_format = "OPEN_EXR"
scene.render.filepath = os.path.abspath("cycles.exr")
bpy.ops.render.render(write_still=True)
green = bpy.data.images.load(scene.render.filepath).pixels[:][1::4]
print(json.dumps({"brightness": sum(green) / len(green)}))
