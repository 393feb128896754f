"""Usage: blender_poses.py MODEL.gl(b|tf) FOLDER linear|dual-quaternion CLIP:TIME...

Writes every vertex of each pose, as Blender deforms it, to FOLDER/N as float32 in glTF's axes.
"""

import json
import struct
import sys
from pathlib import Path

import bpy
import numpy as np


def with_one_clip(model, clip, folder):
    """Blender plays a file's first clip, and leaves the others' keys in the rest pose."""
    data = model.read_bytes()
    binary = data.startswith(b"glTF")
    end = 20 + struct.unpack_from("<I", data, 12)[0] if binary else len(data)
    root = json.loads(data[20 if binary else 0 : end])
    root["animations"] = [root["animations"][clip]]
    for source in root.get("buffers", []) + root.get("images", []):
        if not source.get("uri", "data:").startswith("data:"):
            source["uri"] = str(model.resolve().parent / source["uri"])
    text = json.dumps(root).encode()
    if binary:
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text + data[end:]
        text = struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body
    path = folder / f"clip{model.suffix}"
    path.write_bytes(text)
    return path


def vertices():
    graph = bpy.context.evaluated_depsgraph_get()
    for source in bpy.context.scene.objects:
        if source.type == "MESH":
            posed = source.evaluated_get(graph)
            for vertex in posed.data.vertices:
                x, y, z = posed.matrix_world @ vertex.co
                yield x, z, -y


def main():
    model, folder, loaded = Path(sys.argv[1]), Path(sys.argv[2]), None
    for number, pose in enumerate(sys.argv[4:]):
        clip, time = pose.split(":")
        if clip != loaded:
            bpy.ops.wm.read_factory_settings(use_empty=True)
            path = with_one_clip(model, int(clip), folder)
            # The default heuristic shifts meshes that hang from a bone by that bone's length.
            bpy.ops.import_scene.gltf(
                filepath=str(path), disable_bone_shape=True, bone_heuristic="TEMPERANCE"
            )
            for source in bpy.context.scene.objects:
                for modifier in source.modifiers:
                    modifier.use_deform_preserve_volume = sys.argv[3] == "dual-quaternion"
            loaded = clip
        frame = float(time) * bpy.context.scene.render.fps
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        np.array(list(vertices()), dtype="<f4").tofile(folder / str(number))


main()
