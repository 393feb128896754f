"""Renders the geometry of `tetrace bench --mode exact --export` with Mitsuba 3, on the GPU.

Usage: mitsuba_render.py FOLDER [VARIANT]. It prints one line of JSON. Each copy is a mesh of its own,
as deforming copies must be there. The material is plain diffuse with no vertex attributes, which is
less work and less memory than Tetrace is given.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import drjit as dr
import mitsuba as mi
import numpy as np

SAMPLES = 4
FRAMES = 3
ALBEDO = [0.12, 0.2, 0.05]


def meshes(path: Path, bsdf: Any) -> Iterator[Any]:
    """Each instance in the file, moved into the world."""
    with path.open("rb") as file:
        while len(counts := np.fromfile(file, "<u4", 2)):
            vertices = np.fromfile(file, "<f4", 3 * counts[0]).reshape(-1, 3)
            faces = np.fromfile(file, "<u4", 3 * counts[1])
            instances = np.fromfile(file, "<u4", 1)[0]
            for columns in np.fromfile(file, "<f4", 12 * instances).reshape(-1, 4, 3):
                properties = mi.Properties()
                properties["bsdf"] = bsdf
                mesh = mi.Mesh("copy", int(counts[0]), int(counts[1]), props=properties)
                buffers = mi.traverse(mesh)
                buffers["vertex_positions"] = (vertices @ columns[:3] + columns[3]).ravel()
                buffers["faces"] = faces
                buffers.update()
                yield mesh


def load(folder: Path) -> Any:
    view = json.loads((folder / "view.json").read_text())
    width, height = view["size"]
    diffuse = {"type": "diffuse", "reflectance": {"type": "rgb", "value": ALBEDO}}
    bsdf = mi.load_dict({"type": "twosided", "inner": diffuse})
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": view["bounces"] + 1, "rr_depth": 3},
        "sensor": {
            "type": "perspective",
            "fov": view["fov"],
            "fov_axis": "y",
            "to_world": mi.ScalarTransform4f().look_at([0, 0, 0], view["forward"], view["up"]),
            "film": {"type": "hdrfilm", "width": width, "height": height, "rfilter": {"type": "box"}},
        },
        "sky": {"type": "constant", "radiance": {"type": "rgb", "value": view["sky"]}},
        "sun": {
            "type": "directional",
            "direction": view["sun_direction"],
            "irradiance": {"type": "rgb", "value": view["sun_irradiance"]},
        },
    }
    scene |= {f"mesh{i}": mesh for i, mesh in enumerate(meshes(folder / "geometry.bin", bsdf))}
    # Optimising would merge the copies into one mesh.
    return mi.load_dict(scene, optimize=False)


def card_memory_bytes() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query).split()[0]) << 20


def main(folder: str, variant: str = "cuda_ad_rgb") -> None:
    mi.set_variant(variant)
    scene = load(Path(folder))
    times = []
    for seed in range(FRAMES + 1):
        start = time.perf_counter()
        image = mi.render(scene, spp=SAMPLES, seed=seed)  # type: ignore[arg-type]
        dr.eval(image)
        dr.sync_thread()
        times.append(1e3 * (time.perf_counter() - start) / SAMPLES)
    found = {"mitsuba": mi.__version__, "sample_ms": statistics.median(times[1:])}
    found["brightness"] = float(np.mean(np.array(image)))
    if variant.startswith("cuda"):
        # Freed scratch would otherwise count against it.
        dr.flush_malloc_cache()
        found["card_memory_bytes"] = card_memory_bytes()
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
