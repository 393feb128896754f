"""Makes the version 1 samples here, which between them use every stored type and variant.

Usage: make_version1.py TETRACE FOLDER, where TETRACE is release 0.1.0. It needs the xxhash package.
The samples are never to be made again. This script records what they hold.
"""

import base64
import json
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import xxhash

TETRACE = Path(sys.argv[1]).resolve()
FOLDER = Path(sys.argv[2]).resolve()
SCRATCH = tempfile.TemporaryDirectory()
WORK = Path(SCRATCH.name)

TRIANGLE = [(0, 0, 0), (2, 0, 0), (0, 1, 0.5)]


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values)


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def png(*rgba):
    """An image of one pixel."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes([0, *rgba]))) + chunk(b"IEND")


class Gltf:
    def __init__(self):
        self.json = {"asset": {"version": "2.0"}, "buffers": [], "bufferViews": [], "accessors": []}

    def array(self, rows, code="f"):
        """Adds an accessor of floats, or of bytes if the code is B, and returns its index."""
        index = len(self.json["accessors"])
        data = b"".join(struct.pack(f"<{len(row)}{code}", *row) for row in rows)
        kind = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[len(rows[0])]
        component = {"f": 5126, "B": 5121}[code]
        self.json["buffers"].append({"uri": data_uri(data), "byteLength": len(data)})
        self.json["bufferViews"].append({"buffer": index, "byteLength": len(data)})
        self.json["accessors"].append(
            {"bufferView": index, "componentType": component, "count": len(rows), "type": kind}
        )
        return index

    def save(self, name, **contents):
        (WORK / name).write_text(json.dumps(self.json | contents))


def cook(model, name, *flags):
    subprocess.run([TETRACE, "cook", model, "-o", FOLDER / f"{name}.v1.cage", *flags], cwd=WORK, check=True)


def edit(name, *replacements):
    """Gives a sample values that are hard to get from a model file, and has Tetrace cook it again."""
    data = (FOLDER / f"{name}.v1.cage").read_bytes()
    body = data[28:]
    for old, new in replacements:
        assert body.count(old) == 1
        body = body.replace(old, new)
    header = data[:12] + struct.pack("<QQ", len(body), xxhash.xxh3_64_intdigest(body))
    (WORK / "edited.cage").write_bytes(header + body)
    cook("edited.cage", name, "--grid", "1x1x1")


def skinned():
    """Two joints and a morph target, in two clips. A strain limit gives its cage keys."""
    gltf = Gltf()
    primitive = {
        "attributes": {
            "POSITION": gltf.array(TRIANGLE),
            "NORMAL": gltf.array([(0, 0, 1), (0, 1, 0), (1, 0, 0)]),
            "JOINTS_0": gltf.array([(0, 1, 0, 0)] * 3, "B"),
            "WEIGHTS_0": gltf.array([(1, 0, 0, 0), (0.75, 0.25, 0, 0), (0, 1, 0, 0)]),
        },
        "targets": [
            {
                "POSITION": gltf.array([(0, 0, 0), (0, 0, 0), (0.125, 0.25, 0.5)]),
                "NORMAL": gltf.array([(0, 0, 0), (0, 0, 0), (0, 0.5, 0.25)]),
            }
        ],
    }

    def clip(name, duration, *channels):
        times = gltf.array([(0,), (duration,)])
        return {
            "name": name,
            "channels": [
                {"sampler": index, "target": {"node": node, "path": path}}
                for index, (node, path, _, _) in enumerate(channels)
            ],
            "samplers": [
                {"input": times, "interpolation": interpolation, "output": gltf.array(values)}
                for _, _, interpolation, values in channels
            ],
        }

    spline = [(0, 0, 0), (1, 1, 1), (2, 0, 0), (0, 3, 0), (1, 1.5, 1), (0, 0, 0)]
    clips = [
        clip(
            "bend",
            0.125,
            (1, "translation", "STEP", [(0, 1, 0), (0, 1.25, 0)]),
            (1, "rotation", "LINEAR", [(0, 0, 0, 1), (0, 0, 0.6, 0.8)]),
            (0, "scale", "CUBICSPLINE", spline),
        ),
        clip("bulge", 0.0625, (2, "weights", "LINEAR", [(0,), (1,)])),
    ]
    inverse_binds = [(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, -y, 0, 1) for y in (0, 1)]
    gltf.save(
        "skinned.gltf",
        scenes=[{"nodes": [0, 2]}],
        nodes=[{"children": [1]}, {"translation": [0, 1, 0]}, {"mesh": 0, "skin": 0}],
        meshes=[{"primitives": [primitive]}],
        skins=[{"joints": [0, 1], "inverseBindMatrices": gltf.array(inverse_binds)}],
        animations=clips,
    )
    cook("skinned.gltf", "skinned", "--grid", "1x1x1")
    # The morph target gets a rest weight, which is stored just before the two clips.
    edit("skinned", (floats(0) + b"\2\4bend", floats(0.25) + b"\2\4bend"))
    cook(FOLDER / "skinned.v1.cage", "strained", "--grid", "1x1x1", "--strain-limit", "0.5")


def still():
    """Rigid parts, with every map, wrap, alpha mode, projection and kind of light."""
    gltf = Gltf()
    attributes = {
        "POSITION": gltf.array(TRIANGLE),
        "NORMAL": gltf.array([(0, 0, 1)] * 3),
        "TANGENT": gltf.array([(1, 0, 0, -1)] * 3),
        "TEXCOORD_0": gltf.array([(0, 0.25), (1, 0.25), (0.5, 1)]),
        "COLOR_0": gltf.array([(1, 0, 0.2, 0.4)] * 3),
    }
    meshes = [
        {"primitives": [{"attributes": attributes, "material": 0}]},
        {"primitives": [{"attributes": {"POSITION": gltf.array(TRIANGLE)}, "material": 1}]},
    ]

    plain = {"index": 0}
    transform = {"offset": [0.25, 0.5], "scale": [2, 3]}
    extensions = {
        "specular": {
            "specularFactor": 0.7,
            "specularColorFactor": [0.11, 0.12, 0.13],
            "specularTexture": plain,
            "specularColorTexture": plain,
        },
        "ior": {"ior": 1.33},
        "transmission": {"transmissionFactor": 0.8, "transmissionTexture": plain},
        "volume": {"thicknessFactor": 1, "attenuationColor": [0.21, 0.22, 0.23], "attenuationDistance": 4},
        "diffuse_transmission": {
            "diffuseTransmissionFactor": 0.9,
            "diffuseTransmissionColorFactor": [0.31, 0.32, 0.33],
            "diffuseTransmissionTexture": plain,
            "diffuseTransmissionColorTexture": plain,
        },
        "sheen": {
            "sheenColorFactor": [0.41, 0.42, 0.43],
            "sheenRoughnessFactor": 0.15,
            "sheenColorTexture": plain,
            "sheenRoughnessTexture": plain,
        },
        "clearcoat": {
            "clearcoatFactor": 0.25,
            "clearcoatRoughnessFactor": 0.35,
            "clearcoatTexture": plain,
            "clearcoatRoughnessTexture": plain,
            "clearcoatNormalTexture": plain,
        },
    }
    layered = {
        "name": "layered",
        "pbrMetallicRoughness": {
            "baseColorFactor": [0.1, 0.2, 0.3, 0.4],
            "metallicFactor": 0.5,
            "roughnessFactor": 0.6,
            "baseColorTexture": {"index": 1, "extensions": {"KHR_texture_transform": transform}},
            "metallicRoughnessTexture": plain,
        },
        "emissiveFactor": [0.51, 0.52, 0.53],
        "emissiveTexture": plain,
        "normalTexture": {"index": 0, "scale": 0.75},
        "alphaMode": "MASK",
        "alphaCutoff": 0.125,
        "extensions": {f"KHR_materials_{name}": keys for name, keys in extensions.items()},
    }
    tinted = {"diffuseTransmissionColorFactor": [0.61, 0.62, 0.63]}
    veil = {
        "name": "veil",
        "alphaMode": "BLEND",
        "extensions": {"KHR_materials_diffuse_transmission": tinted},
    }

    def spot(inner, outer):
        return {"type": "spot", "spot": {"innerConeAngle": inner, "outerConeAngle": outer}}

    lights = [
        {"type": "directional", "color": [1, 0.5, 0.25], "intensity": 3},
        {"type": "point", "range": 20},
        spot(0.25, 0.5),
        spot(0.3, 0.6),
        spot(0.35, 0.7),
    ]
    cameras = [
        {"type": "perspective", "perspective": {"yfov": 0.75, "aspectRatio": 1.5, "znear": 0.1}},
        {"type": "orthographic", "orthographic": {"xmag": 3, "ymag": 2, "znear": 0.1, "zfar": 10}},
    ]
    nodes = [
        {"mesh": 0, "translation": [0.5, 0.25, 0.125], "rotation": [0, 0.6, 0, 0.8], "scale": [1, 2, 3]},
        {"mesh": 1, "matrix": [1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0, 1, 0, 0.25, 0.5, 0.75, 1]},
        {"mesh": 1},
        *({"camera": index, "translation": [1, 1, 6]} for index in range(len(cameras))),
        *(
            {"extensions": {"KHR_lights_punctual": {"light": index}}, "translation": [1, 1, 4]}
            for index in range(len(lights))
        ),
    ]
    gltf.save(
        "still.gltf",
        scenes=[{"nodes": list(range(len(nodes)))}],
        nodes=nodes,
        meshes=meshes,
        materials=[layered, veil],
        textures=[{"source": 0, "sampler": 0}, {"source": 1, "sampler": 1}],
        samplers=[{"magFilter": 9728, "wrapS": 10497, "wrapT": 10497}, {"wrapS": 33071, "wrapT": 33648}],
        images=[
            {"name": "blue", "uri": data_uri(png(128, 128, 255, 255))},
            {"name": "orange", "uri": data_uri(png(255, 128, 0, 255))},
        ],
        cameras=cameras,
        extensions={"KHR_lights_punctual": {"lights": lights}},
    )
    cook("still.gltf", "still", "--grid", "1x1x1")
    edit(
        "still",
        # The sun gets a radius, two spots become a sphere and a rectangle, and `veil` tints its translucency.
        (floats(0, 3, 1.5, 0.75), floats(0.01, 3, 1.5, 0.75)),
        (b"\2" + floats(0.3, 0.6), b"\3" + floats(0.3)),
        (b"\2" + floats(0.35, 0.7), b"\4" + floats(0.35, 0.7)),
        (floats(0.61, 0.62, 0.63) + b"\0", floats(0.61, 0.62, 0.63) + b"\1"),
    )


def write_triangle(name, lift, normal):
    vertices = "".join(f"v {x} {y} {z + lift * y}\n" for x, y, z in TRIANGLE)
    (WORK / name).write_text(f"{vertices}vn {normal}\nf 1//1 2//1 3//1\n")


def keyed():
    """A vertex cache of two frames, with normals."""
    write_triangle("keyed.1.obj", 0, "0 0 1")
    write_triangle("keyed.2.obj", 0.25, "0 1 0")
    cook("keyed.#.obj", "keyed", "--grid", "1x1x1", "--fps", "4")


def simulated():
    """A cage that rests in its first frame, and is one unit higher in its second."""
    write_triangle("rest.obj", 0, "0 0 1")
    cook("rest.obj", "simulated", "--grid", "1x1x1", "--export-tets", "rest.mesh")
    words = (WORK / "rest.mesh").read_text().split()
    count, *numbers = words[words.index("Vertices") + 1 :]
    points = [[float(word) for word in numbers[4 * vertex :][:3]] for vertex in range(int(count))]
    for frame in (0, 1):
        (WORK / f"sim.{frame + 1}.obj").write_text("".join(f"v {x} {y + frame} {z}\n" for x, y, z in points))
    cook(FOLDER / "simulated.v1.cage", "simulated", "--drive", "sim.#.obj", "--fps", "4")


def splats():
    """One splat with four harmonics, whose frame is turned by a quarter about Z."""
    names = ["opacity", "sigma", *(f"sh{term}_{channel}" for term in range(4) for channel in "rgb")]
    lines = [
        "ply",
        "format ascii 1.0",
        "element vertex 3",
        *(f"property float {axis}" for axis in "xyz"),
        "element face 1",
        "property list uchar int vertex_indices",
        *(f"property float {name}" for name in names),
        "end_header",
        *(f"{x} {y} {z}" for x, y, z in TRIANGLE),
        "3 0 1 2 0.75 1.5 " + " ".join(str(index / 16) for index in range(12)),
    ]
    (WORK / "splats.ply").write_text("\n".join(lines) + "\n")
    cook("splats.ply", "splats", "--grid", "1x1x1")
    edit("splats", (floats(1, 0, 0, 0, 1, 0, 0, 0, 1), floats(0, 1, 0, -1, 0, 0, 0, 0, 1)))


for make in (skinned, still, keyed, simulated, splats):
    make()
