"""Prints what Mitsuba 3 makes of hair, as JSON.

Usage: mitsuba_hair.py values, for its BSDF at random pairs of directions; or mitsuba_hair.py strands FOLDER, which
writes a lock of hair as strands.usda, and prints the pixels of a picture of that from the top left.
"""

import json
import math
import sys
from pathlib import Path

import mitsuba as mi
import numpy as np

mi.set_variant("scalar_rgb")
Transform = mi.ScalarTransform4f
random = np.random.default_rng(1)

FIBRES, DIRECTIONS = 60, 40
SIDE, SAMPLES, STRANDS, RADIUS = 6, 8192, 60, 0.02


def hair(melanin, redness, roughness, azimuthal_roughness, cuticle_angle, ior):
    concentration = -math.log(1 - melanin)
    return {
        "type": "hair",
        "eumelanin": concentration * (1 - redness),
        "pheomelanin": concentration * redness,
        "longitudinal_roughness": roughness,
        "azimuthal_roughness": azimuthal_roughness,
        "scale_tilt": cuticle_angle,
        "int_ior": ior,
        "ext_ior": 1.0,
    }


def values():
    """Tetrace's directions have the tip at z and the viewer towards x. Mitsuba tilts its highlight towards y."""
    fibres = []
    for _ in range(FIBRES):
        inputs = random.uniform([0, 0, 0.1, 0.1, -4, 1.3], [0.9, 1, 1, 1, 6, 1.8]).tolist()
        bsdf = mi.load_dict(hair(*inputs))
        offset, sine = random.uniform(-0.98, 0.98, 2).tolist()
        out = np.array([math.sqrt(1 - sine**2), 0, sine])
        normal, root = np.array([math.sqrt(1 - offset**2), offset, 0]), np.array([0, 0, -1])
        frame = np.array([np.cross(root, normal), root, normal])
        point = mi.SurfaceInteraction3f()
        point.wi = mi.Vector3f(*(frame @ out))

        # Half of the directions are where the lobes are, and half are anywhere.
        samples = []
        for number in range(DIRECTIONS):
            u = random.uniform(size=3).tolist()
            drawn = bsdf.sample(mi.BSDFContext(), point, u[0], u[1:])[0].wo
            local = drawn if number % 2 else mi.warp.square_to_uniform_sphere(u[1:])
            value = bsdf.eval(mi.BSDFContext(), point, local)
            samples.append([(frame.T @ np.array(local)).tolist(), list(value)])
        fibres.append({"inputs": inputs, "out": out.tolist(), "offset": offset, "samples": samples})
    return fibres


def strands(folder):
    heights = np.linspace(1.6, -1.6, 6)
    curves = []
    for _ in range(STRANDS):
        x, z, phase = random.uniform([-0.8, -0.4, 0], [0.8, 0.4, 2 * math.pi])
        curves.append(
            [(x + 0.1 * math.sin(2 * y + phase), y, z + 0.35 * math.cos(1.5 * y)) for y in heights.tolist()]
        )
    points = ", ".join(f"({x:.5f}, {y:.5f}, {z:.5f})" for curve in curves for x, y, z in curve)
    (folder / "strands.usda").write_text(f"""#usda 1.0
        (metersPerUnit = 1)
        def BasisCurves "Lock" {{
            uniform token basis = "bspline"
            int[] curveVertexCounts = {[len(heights)] * STRANDS}
            point3f[] points = [{points}]
            float[] widths = [{2 * RADIUS}] (interpolation = "constant")
        }}""")

    # Mitsuba's y runs along a curve, so each of its strands starts at the tip.
    rows = ["".join(f"{x} {y} {z} {RADIUS}\n" for x, y, z in reversed(curve)) for curve in curves]
    (folder / "strands.txt").write_text("\n".join(rows))
    film = {"type": "hdrfilm", "width": SIDE, "height": SIDE, "rfilter": {"type": "box"}}
    view = Transform().look_at([0, 0, 5], [0, 0, 0], [0, 1, 0])
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 33},
        "sensor": {"type": "perspective", "fov": 18, "to_world": view, "film": film},
        "sky": {"type": "constant", "radiance": {"type": "rgb", "value": 0.2}},
        "key": {"type": "point", "position": [2, 1.5, 5], "intensity": {"type": "rgb", "value": 100}},
        "rim": {"type": "point", "position": [-2, 1, -4], "intensity": {"type": "rgb", "value": 20}},
        "lock": {
            "type": "bsplinecurve",
            "filename": str(folder / "strands.txt"),
            "bsdf": hair(0.4, 0.5, 0.25, 0.4, 4, 1.55),
        },
    }
    return np.array(mi.render(mi.load_dict(scene), spp=SAMPLES)).reshape(-1, 3).tolist()


print(json.dumps(values() if sys.argv[1] == "values" else strands(Path(sys.argv[2]))))
