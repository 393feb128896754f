"""Renders one wood of oaks on the CPU with Cycles, which leaves it still, and with builds of Tetrace, in wind.

Usage: cycles_render.py OAK.glb TETRACE... It needs Blender's `bpy`. Each renderer takes 8 and 40 samples with
different seeds. The difference in CPU time is the cost of a sample, and the pictures' RMS difference is the noise.
"""

import math
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import mathutils
import numpy as np
import OpenEXR

OAKS = 1000
SIDE = 220.0
WIDTH, HEIGHT = 320, 180
FEW_SAMPLES, MANY_SAMPLES = 8, 40
BOUNCES = 4
FOV = 35.0
CAMERA = (0.0, 16.0, 120.0)
TARGET = (0.0, 6.0, 40.0)
SUN_DIRECTION = (-0.85, -0.7, -0.35)
SUN_INTENSITY = 4.0
SKY = (0.5, 0.68, 1.0)


@dataclass
class Oak:
    """Where one oak stands, with Y up, and its turn in degrees."""

    x: float
    z: float
    rotation: float
    scale: float


def plant() -> list[Oak]:
    uniform = random.Random(0).uniform
    half = SIDE / 2
    return [
        Oak(uniform(-half, half), uniform(-half, half), uniform(0, 360), uniform(0.085, 0.115))
        for _ in range(OAKS)
    ]


def z_up(point: tuple[float, float, float]) -> Any:
    return mathutils.Vector((point[0], -point[2], point[1]))


def build_blender_scene(model: Path, oaks: list[Oak]) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    bpy.ops.import_scene.gltf(filepath=str(model))
    tree = bpy.data.collections.new("oak")
    for part in list(scene.collection.objects):
        scene.collection.objects.unlink(part)
        tree.objects.link(part)
    for oak in oaks:
        copy = bpy.data.objects.new("copy", None)
        copy.instance_type = "COLLECTION"
        copy.instance_collection = tree
        copy.location = z_up((oak.x, 0.0, oak.z))
        copy.rotation_euler.z = math.radians(oak.rotation)
        copy.scale = (oak.scale,) * 3
        scene.collection.objects.link(copy)
    set_up_cycles(CAMERA, TARGET)


def set_up_cycles(camera: tuple[float, float, float], target: tuple[float, float, float]) -> None:
    """Gives Blender's scene the sun, the sky, a camera and the settings."""
    scene = bpy.context.scene
    bpy.ops.object.light_add(type="SUN", rotation=z_up(SUN_DIRECTION).to_track_quat("-Z", "Y").to_euler())
    bpy.context.object.data.energy = SUN_INTENSITY
    scene.world = bpy.data.worlds.new("sky")
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*SKY, 1.0)
    facing = (z_up(target) - z_up(camera)).to_track_quat("-Z", "Y").to_euler()
    bpy.ops.object.camera_add(location=z_up(camera), rotation=facing)
    scene.camera = bpy.context.object
    scene.camera.data.sensor_fit = "VERTICAL"
    scene.camera.data.angle_y = math.radians(FOV)

    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = WIDTH, HEIGHT
    scene.render.image_settings.file_format = "OPEN_EXR"
    # Cycles does not count the bounce that finds direct light.
    scene.cycles.max_bounces = BOUNCES - 1
    scene.cycles.transparent_max_bounces = 1024
    scene.cycles.sample_clamp_indirect = 0
    scene.cycles.use_adaptive_sampling = False
    scene.cycles.use_denoising = False


def render_with_cycles(samples: int, path: Path) -> None:
    scene = bpy.context.scene
    scene.cycles.samples = samples
    scene.cycles.seed = samples
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def write_shot(folder: Path, model: Path, oaks: list[Oak]) -> Path:
    rows = [f"{oak.x},0,{oak.z},{oak.rotation},{oak.scale}" for oak in oaks]
    (folder / "oaks.csv").write_text("\n".join(["x,y,z,rotation,scale", *rows]))
    (folder / "oak.glb").symlink_to(model)
    shot = folder / "oaks.toml"
    shot.write_text(f"""
        render = {{ size = [{WIDTH}, {HEIGHT}], bounces = {BOUNCES} }}
        camera = {{ position = {list(CAMERA)}, look_at = {list(TARGET)}, fov = {FOV} }}
        environment.color = {list(SKY)}
        light = [{{ type = "sun", direction = {list(SUN_DIRECTION)}, intensity = {SUN_INTENSITY} }}]
        assets.oak.file = "oak.glb"
        scatter = [{{ asset = "oak", table = "oaks.csv", wind.strength = 0.1 }}]
    """)
    return shot


def render_with_tetrace(binary: str, shot: Path, samples: int, path: Path) -> None:
    command = [binary, "render", str(shot), "--device", "cpu", "-o", str(path)]
    command += ["--spp", str(samples), "--seed", str(samples)]
    environment = os.environ | {"TETRACE_CACHE": str(shot.parent / "cache")}
    subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)


def cpu_seconds() -> float:
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(render: Callable[[int, Path], None], path: Path, many_samples: int = MANY_SAMPLES) -> str:
    # The first render fills any cache.
    render(1, path)
    seconds = []
    pictures = []
    for samples in (FEW_SAMPLES, many_samples):
        start = cpu_seconds()
        render(samples, path)
        seconds.append(cpu_seconds() - start)
        (pixels,) = (channel.pixels for channel in OpenEXR.File(str(path)).channels().values())
        pictures.append(pixels[..., :3].astype(np.float64))
    per_sample = (seconds[1] - seconds[0]) / (many_samples - FEW_SAMPLES)
    noise = np.sqrt(np.mean((pictures[0] - pictures[1]) ** 2))
    return f"{per_sample:.3f} CPU seconds a sample, a mean of {pictures[1].mean():.4f}, noise of {noise:.4f}"


def main() -> None:
    model = Path(sys.argv[1]).resolve()
    oaks = plant()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        picture = folder / "picture.exr"
        build_blender_scene(model, oaks)
        results = {"Cycles": measure(render_with_cycles, picture)}
        shot = write_shot(folder, model, oaks)
        for binary in sys.argv[2:]:
            results[binary] = measure(partial(render_with_tetrace, binary, shot), picture)
    for renderer, result in results.items():
        print(f"{renderer}: {result}")


if __name__ == "__main__":
    main()
