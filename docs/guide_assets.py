"""Makes the oak and the terrain of guide.md in Blender, and exports them to the working folder.

    blender --background --python guide_assets.py

It writes oak.glb, terrain.glb, the density map woods.png, and valley.blend, which holds both models.
Lengths are in metres, and Z is up, as always in Blender.
"""

import math
import random
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np
from mathutils import Quaternion, Vector, noise
from numpy.typing import NDArray

Pixels = NDArray[np.float64]

UP = Vector((0, 0, 1))
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
TRUNK_LENGTH = 8.5
TRUNK_RADIUS = 0.36
# For the trunk, a limb and a bough in turn: how many branches grow from it.
BRANCH_COUNTS = (13, 6, 4)
SPRAYS_ON_A_TWIG = 7
SPRAY_LENGTH = 0.85
TERRAIN_WIDTH = 800.0
TERRAIN_QUADS = 128
# The metres that one repeat of the ground's texture covers.
TURF_WIDTH = 6.0

chance = random.Random(7)


@dataclass
class Quads:
    """A mesh that is being built. Each quad has four UVs, and the number of its material."""

    points: list[Vector] = field(default_factory=list)
    corners: list[list[int]] = field(default_factory=list)
    uvs: list[tuple[float, float]] = field(default_factory=list)
    material_numbers: list[int] = field(default_factory=list)

    def add_grid(self, rows: list[list[Vector]], uvs: list[list[tuple[float, float]]], material: int) -> None:
        """Adds the quads between some rows of points, which are all equally long."""
        first = len(self.points)
        width = len(rows[0])
        self.points += [point for row in rows for point in row]
        for row in range(len(rows) - 1):
            for column in range(width - 1):
                around = [(row, column), (row, column + 1), (row + 1, column + 1), (row + 1, column)]
                self.corners.append([first + y * width + x for y, x in around])
                self.uvs += [uvs[y][x] for y, x in around]
                self.material_numbers.append(material)

    def to_object(self, name: str, materials: list[bpy.types.Material]) -> bpy.types.Object:
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(self.points, [], self.corners)
        mesh.uv_layers.new().data.foreach_set("uv", np.ravel(self.uvs))
        for material in materials:
            mesh.materials.append(material)
        mesh.polygons.foreach_set("material_index", self.material_numbers)
        mesh.shade_smooth()
        model = bpy.data.objects.new(name, mesh)
        bpy.context.scene.collection.objects.link(model)
        return model


# Textures and materials. Colours here are sRGB.


def new_image(name: str, rgb: Pixels, alpha: Pixels | None = None) -> bpy.types.Image:
    """An image that is packed into the .blend file. Its first row is at the bottom."""
    height, width = rgb.shape[:2]
    image = bpy.data.images.new(name, width, height, alpha=alpha is not None)
    rgba = np.dstack([rgb, np.ones((height, width)) if alpha is None else alpha])
    image.pixels.foreach_set(rgba.clip(0, 1).astype(np.float32).ravel())
    image.pack()
    return image


def mottled(dark: tuple[float, ...], light: tuple[float, ...], stretch: float) -> Pixels:
    """A texture that repeats with no seam, from noise whose features are `stretch` times as tall as wide."""
    size = 256
    across, along = np.meshgrid(np.fft.fftfreq(size), np.fft.fftfreq(size))
    frequency = np.hypot(across, along * stretch) + 0.03
    white_noise = np.random.default_rng(1).normal(size=(size, size))
    values = np.fft.ifft2(np.fft.fft2(white_noise) / frequency).real
    share = (0.5 + 0.22 * values / values.std()).clip(0, 1)[..., None]
    return np.asarray((1 - share) * np.array(dark) + share * np.array(light))


def paint_spray() -> bpy.types.Image:
    """A shoot with eleven lobed leaves, on a clear background."""
    size = 256
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, size), np.linspace(0, 1, size))
    rgb = np.full((size, size, 3), (0.3, 0.26, 0.14))
    covered = (abs(x) < 0.007) & (y < 0.68)
    for number in range(11):
        angle = 0 if number == 10 else (-1) ** number * (1.3 - 0.075 * number)
        length = chance.uniform(0.28, 0.36) if number < 10 else 0.3
        above_stalk = y - (0.08 + 0.06 * number)
        along = (x * math.sin(angle) + above_stalk * math.cos(angle)) / length
        across = abs(x * math.cos(angle) - above_stalk * math.sin(angle)) / length
        lobes = 0.85 + 0.15 * np.sin(26 * along)
        is_leaf = across < 0.27 * np.sin(math.pi * along.clip(0, 1) ** 1.4) * lobes - 1e-6
        green = np.array((chance.uniform(0.26, 0.38), chance.uniform(0.42, 0.5), 0.13))
        rgb[is_leaf] = green
        rgb[is_leaf & (across < 0.015)] = green * 1.25
        covered |= is_leaf
    return new_image("spray", rgb, covered.astype(np.float64))


def new_material(name: str, image: bpy.types.Image, roughness: float) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = image
    shader = nodes["Principled BSDF"]
    shader.inputs["Roughness"].default_value = roughness
    material.node_tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    return material


def cut_out(material: bpy.types.Material) -> None:
    """Gives a material its texture's alpha. The exporter writes a rounded alpha as a cutout."""
    nodes = material.node_tree.nodes
    rounding = nodes.new("ShaderNodeMath")
    rounding.operation = "ROUND"
    material.node_tree.links.new(nodes["Image Texture"].outputs["Alpha"], rounding.inputs[0])
    material.node_tree.links.new(rounding.outputs[0], nodes["Principled BSDF"].inputs["Alpha"])


# The oak

BARK, LEAF = range(2)


def random_direction() -> Vector:
    return Vector([chance.gauss(0, 1) for _ in range(3)]).normalized()


def add_tube(oak: Quads, path: list[Vector], radii: list[float], sides: int) -> None:
    rings = []
    uvs = []
    side = (path[1] - path[0]).orthogonal()
    for index, (centre, radius) in enumerate(zip(path, radii, strict=True)):
        axis = (path[min(index + 1, len(path) - 1)] - path[max(index - 1, 0)]).normalized()
        side = (side - side.project(axis)).normalized()
        ring = [centre + Quaternion(axis, math.tau * step / sides) @ side * radius for step in range(sides)]
        rings.append([*ring, ring[0]])
        uvs.append([(step / sides, (centre - path[0]).length / 2) for step in range(sides + 1)])
    oak.add_grid(rings, uvs, BARK)


def add_spray(oak: Quads, stalk: Vector, heading: Vector) -> None:
    """Adds one card of leaves, which faces more or less upwards."""
    along = (heading + 1.2 * random_direction()).normalized() * SPRAY_LENGTH * chance.uniform(0.75, 1.15)
    across = along.cross(UP + random_direction()).normalized() * along.length / 2
    rows = [[start - across, start + across] for start in (stalk, stalk + along)]
    oak.add_grid(rows, [[(0, 0), (1, 0)], [(0, 1), (1, 1)]], LEAF)


def point_along(path: list[Vector], share: float) -> Vector:
    index, rest = divmod(share * (len(path) - 1), 1)
    return path[int(index)].lerp(path[int(index) + 1], rest)


def add_branch(oak: Quads, start: Vector, heading: Vector, length: float, radius: float, depth: int) -> None:
    """Adds a crooked branch and all that grows from it. The trunk has a depth of 0."""
    is_trunk = depth == 0
    steps = 8 - 2 * depth
    path = [start]
    for _ in range(steps):
        heading = (heading + (0.12 if is_trunk else 0.3) * random_direction() + 0.08 * UP).normalized()
        path.append(path[-1] + heading * length / steps)
    radii = [radius * (1 - 0.85 * step / steps) for step in range(steps + 1)]
    if is_trunk:
        radii[0] *= 1.4
    add_tube(oak, path, radii, sides=9 - 2 * depth)

    if depth == len(BRANCH_COUNTS):
        for _ in range(SPRAYS_ON_A_TWIG):
            add_spray(oak, point_along(path, chance.uniform(0.2, 0.99)), heading)
        return

    count = BRANCH_COUNTS[depth]
    first_turn = chance.uniform(0, math.tau)
    for number in range(count):
        share = 0.34 + 0.65 * number / (count - 1)
        outwards = Quaternion(heading, first_turn + number * GOLDEN_ANGLE) @ heading.orthogonal().normalized()
        # Branches get shorter and steeper towards the tip, which rounds the crown.
        spread = 1.7 - 1.25 * share
        add_branch(
            oak,
            point_along(path, share),
            heading * math.cos(spread) + outwards * math.sin(spread),
            length * (0.7 - 0.36 * share) * chance.uniform(0.85, 1.15),
            radius * (1 - 0.85 * share) * 0.62,
            depth + 1,
        )


def make_oak() -> bpy.types.Object:
    oak = Quads()
    # The trunk starts under the ground, so that it leaves no gap on a slope.
    add_branch(oak, -0.3 * UP, UP, TRUNK_LENGTH, TRUNK_RADIUS, depth=0)
    furrows = new_image("furrows", mottled((0.17, 0.13, 0.1), (0.46, 0.39, 0.31), stretch=6))
    leaf = new_material("leaf", paint_spray(), roughness=0.55)
    cut_out(leaf)
    return oak.to_object("oak", [new_material("bark", furrows, roughness=0.9), leaf])


# The terrain


def smoothstep(low: float, high: float, value: float) -> float:
    share = min(max((value - low) / (high - low), 0), 1)
    return share * share * (3 - 2 * share)


def distance_from_valley(x: float, y: float) -> float:
    """How far a point is from the middle of the valley, which winds along Y and ends in a hill."""
    return math.hypot(x - 16 * math.sin(y / 60), max(y - 130, 0))


def height(x: float, y: float) -> float:
    hills = 62 + 45 * noise.noise((x / 130, y / 130, 0.5))
    bumps = 0.5 * noise.noise((x / 14, y / 14, 3.5))
    return float(smoothstep(10, 240, distance_from_valley(x, y)) * hills + bumps)


def make_terrain() -> bpy.types.Object:
    # The quads are smallest in the middle, where the camera will stand.
    even = np.linspace(-1, 1, TERRAIN_QUADS + 1)
    lines = TERRAIN_WIDTH / 2 * (0.3 * even + 0.7 * even**3)
    rows = [[Vector((x, y, height(x, y))) for x in lines] for y in lines]
    uvs = [[(point.x / TURF_WIDTH, point.y / TURF_WIDTH) for point in row] for row in rows]
    terrain = Quads()
    terrain.add_grid(rows, uvs, material=0)
    turf = new_image("turf", mottled((0.22, 0.3, 0.1), (0.47, 0.48, 0.2), stretch=1))
    material = new_material("turf", turf, roughness=1)
    material.node_tree.nodes["Principled BSDF"].inputs["Specular IOR Level"].default_value = 0
    return terrain.to_object("terrain", [material])


def paint_woods() -> bpy.types.Image:
    """The terrain from above: white where trees grow, and black in the valley and in clearings."""

    def density(x: float, y: float) -> float:
        clearings = smoothstep(-0.3, 0, noise.noise((x / 55, y / 55, 8.5)))
        return smoothstep(14, 24, distance_from_valley(x, y)) * clearings

    lines = np.linspace(-TERRAIN_WIDTH / 2, TERRAIN_WIDTH / 2, 256)
    grey = np.array([[density(x, y) for x in lines] for y in lines])
    return new_image("woods", np.dstack([grey] * 3))


def export(model: bpy.types.Object, path: Path) -> None:
    """Does what File > Export > glTF 2.0 does, with Selected Objects and Apply Modifiers ticked."""
    for other in bpy.context.scene.objects:
        other.select_set(other == model)
    bpy.ops.export_scene.gltf(filepath=str(path), use_selection=True, export_apply=True)


def main() -> None:
    folder = Path.cwd()
    bpy.ops.wm.read_factory_settings(use_empty=True)
    export(make_oak(), folder / "oak.glb")
    export(make_terrain(), folder / "terrain.glb")
    paint_woods().save(filepath=str(folder / "woods.png"))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "valley.blend"))


main()
