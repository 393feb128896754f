"""Renders scenes with Tetrace and with Mitsuba 3, in the working folder, and prints how they compare.

Usage: mitsuba_scenes.py TETRACE [FLAGS]. Each renders every scene with many seeds, which gives each channel
of each pixel a mean and a variance for Welch's t-test.
"""

import json
import math
import subprocess
import sys
from pathlib import Path

import mitsuba as mi
import numpy as np

mi.set_variant("scalar_rgb")
Transform = mi.ScalarTransform4f

SIDE, SEEDS, SAMPLES, BOUNCES = 32, 24, 64, 5
# Chance alone passes this once in about 4,000.
T_LIMIT = 4
# A constant pixel has no variance, but it is rounded.
ROUNDING = 1e-4
EYE, TARGET, FOV = [0.3, 1.6, 4.5], [0, 0.5, 0], 35
CAGED = "wind = { strength = 0 }"
CUBE = Path(__file__).parents[1] / "data/volumes/cube.vdb"


def rgb(value):
    return {"type": "rgb", "value": value}


def matte(color):
    theirs = {"type": "twosided", "inner": {"type": "diffuse", "reflectance": rgb(color)}}
    return f"base_color = {color}, specular = 0", theirs


def metal(roughness):
    lobe = {"type": "roughconductor", "material": "none", "distribution": "ggx", "alpha": roughness**2}
    return f"base_color = [1, 1, 1], metallic = 1, roughness = {roughness}", lobe


def glass(roughness, more=""):
    rough = {"type": "roughdielectric", "distribution": "ggx", "alpha": roughness**2}
    theirs = (rough if roughness else {"type": "dielectric"}) | {"int_ior": 1.5, "ext_ior": 1.0}
    return f"base_color = [1, 1, 1], transmission = 1, roughness = {roughness}{more}", theirs


def leaf(color, share):
    through = {"type": "principledthin", "base_color": rgb(color), "diff_trans": 2.0}
    ours, front = matte(color)
    return f"{ours}, translucency = {share}", {"type": "blendbsdf", "weight": share, "a": front, "b": through}


def quad(centre, across, along):
    centre, across, along = map(np.array, (centre, across, along))
    corners = [centre + across * x + along * y for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]
    return corners, [(0, 1, 2), (0, 2, 3)]


def gem(centre, radius):
    """An icosahedron."""
    golden = (1 + math.sqrt(5)) / 2
    points = [np.roll([0, a, b * golden], i) for i in range(3) for a in (-1, 1) for b in (-1, 1)]
    near = np.array([[0 < np.linalg.norm(p - q) < 2.1 for q in points] for p in points])
    faces = [
        (i, j, k)
        for i in range(12)
        for j in range(i, 12)
        for k in range(i, 12)
        if near[i, j] and near[j, k] and near[k, i] and np.cross(points[i], points[j]) @ points[k] > 0
    ]
    return [centre + point * radius / math.hypot(1, golden) for point in points], faces


class Scene:
    def __init__(self):
        self.text, self.lens, self.sensor = "", "", {"type": "perspective"}
        self.theirs = {"type": "scene"}
        self.integrator, self.bounces = "path", BOUNCES
        self.samples = SAMPLES
        self.add(quad([0, 0, 0], [3, 0, 0], [0, 0, -3]), matte([0.6, 0.6, 0.6]))

    def insert(self, item):
        self.theirs[f"item{len(self.theirs)}"] = item

    def add(self, mesh, material, place="", **more):
        name = f"mesh{len(self.theirs)}"
        lines = [f"v {x} {y} {z}" for x, y, z in mesh[0]] + [
            f"f {a + 1} {b + 1} {c + 1}" for a, b, c in mesh[1]
        ]
        Path(f"{name}.obj").write_text("\n".join(lines) + "\n")
        self.text += f"[assets.{name}]\nfile = '{name}.obj'\nmaterials.'*' = {{ {material[0]} }}\n"
        self.text += f"[[place]]\nasset = '{name}'\n{place}\n"
        self.insert(
            {"type": "obj", "filename": f"{name}.obj", "face_normals": True, "bsdf": material[1]} | more
        )

    def light(self, keys, theirs):
        self.text += "[[light]]\n" + keys.replace("; ", "\n") + "\n"
        self.insert(theirs)

    def lamp(self, keys, shape, radiance):
        emitter = {"type": "area", "radiance": rgb(radiance)}
        self.light(keys, shape | {"emitter": emitter, "bsdf": matte([0, 0, 0])[1]})

    def panel(self):
        """Mitsuba's lamps block light, so this one stands where there is no other light behind it."""
        place = Transform().look_at([0, 3, 0], [0, 0, 0], [0, 0, 1]).scale([1.5, 1, 1])
        keys = (
            "type = 'rectangle'; position = [0, 3, 0]; direction = [0, -1, 0]; size = [3, 2]; intensity = 18"
        )
        self.lamp(keys, {"type": "rectangle", "to_world": place}, 3)

    def sky(self, color):
        self.text += f"[environment]\ncolor = {color}\n"
        self.insert({"type": "constant", "radiance": rgb(color)})

    def by_tetrace(self):
        Path("shot.toml").write_text(
            f"render = {{ size = [{SIDE}, {SIDE}], spp = {self.samples}, bounces = {self.bounces}, "
            "filter = 'box' }\n"
            f"camera = {{ position = {EYE}, look_at = {TARGET}, fov = {FOV}{self.lens} }}\n{self.text}"
        )
        command = [sys.argv[1], "render", "shot.toml", "--frames", f"1-{SEEDS}", "-o", "#.exr"]
        subprocess.run(command + sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
        return np.array([np.array(mi.Bitmap(f"{seed + 1}.exr"))[..., :3] for seed in range(SEEDS)])

    def by_mitsuba(self):
        film = {"type": "hdrfilm", "width": SIDE, "height": SIDE, "rfilter": {"type": "box"}}
        view = {"fov": FOV, "to_world": Transform().look_at(EYE, TARGET, [0, 1, 0]), "film": film}
        # Its noise would otherwise depend on the number of cores.
        integrator = {"type": self.integrator, "max_depth": self.bounces + 1, "block_size": 8}
        scene = mi.load_dict(self.theirs | {"sensor": self.sensor | view, "integrator": integrator})
        return np.array([np.array(mi.render(scene, spp=self.samples, seed=seed)) for seed in range(SEEDS)])


def coloured_walls_under_a_rectangle(scene):
    scene.add(quad([-1.3, 1, 0], [0, 0, -2], [0, 1, 0]), matte([0.8, 0.1, 0.1]))
    scene.add(quad([0, 1, -1.5], [2, 0, 0], [0, 1, 0]), matte([0.1, 0.7, 0.2]), CAGED)
    scene.add(gem([0.2, 0.6, 0], 0.6), matte([0.8, 0.8, 0.8]), CAGED)
    scene.panel()


def a_sun_a_point_and_a_sphere(scene):
    scene.add(gem([0, 0.7, 0], 0.7), matte([0.3, 0.5, 0.8]), CAGED)
    sun = {"type": "directional", "direction": [1, -1, -0.5], "irradiance": rgb(1)}
    scene.light("type = 'sun'; direction = [1, -1, -0.5]; angle = 0", sun)
    point = {"type": "point", "position": [1, 2, 2], "intensity": rgb(3)}
    scene.light("type = 'point'; position = [1, 2, 2]; intensity = 3", point)
    sphere = {"type": "sphere", "center": [3, 2, -1], "radius": 0.8}
    scene.lamp(
        "type = 'sphere'; position = [3, 2, -1]; radius = 0.8; intensity = 9", sphere, 9 / (math.pi * 0.64)
    )


def a_turned_sky_image(scene):
    scene.add(gem([0, 0.7, 0], 0.7), matte([0.8, 0.8, 0.8]))
    v, u = (np.mgrid[0:1024, 0:2048] + 0.5) / 1024 * math.pi
    glow = 12 * np.exp(-8 * ((u - 1.2) ** 2 + (v - 0.9) ** 2))
    texels = np.stack([0.2 + glow, 0.3 + 0.6 * glow, 0.5 + 0.3 * np.sin(u) * np.sin(v)], -1)
    mi.Bitmap(texels.astype(np.float32)).write("sky.exr")
    scene.text += "[environment]\nfile = 'sky.exr'\nrotation = 40\n"
    # Mitsuba's image has +Z at its centre.
    scene.insert({"type": "envmap", "filename": "sky.exr", "to_world": Transform().rotate([0, 1, 0], 220)})


def smooth_caged_glass_that_absorbs(scene):
    color = [0.8, 0.5, 0.2]
    medium = {
        "type": "homogeneous",
        "albedo": rgb(0),
        "sigma_t": rgb([-math.log(part) / 2 for part in color]),
        "scale": 2.0,
    }
    scene.add(gem([0, 0.8, 0], 0.75), glass(0, f", attenuation_color = {color}"), CAGED, interior=medium)
    scene.integrator = "volpath"
    scene.sky([0.8, 0.9, 1.0])


def rough_glass(scene):
    scene.add(gem([0, 0.8, 0], 0.75), glass(0.2))
    scene.sky([0.8, 0.9, 1.0])


def glossy_metal(scene):
    scene.add(gem([0, 0.8, 0], 0.75), metal(0.2), CAGED)
    scene.panel()


def a_leaf_before_a_glowing_caged_mesh(scene):
    scene.add(quad([0.3, 0.7, 0.6], [0.6, 0, 0.1], [0, 0.6, 0]), leaf([0.3, 0.7, 0.1], 0.4), CAGED)
    ours, theirs = matte([0.5, 0.5, 0.5])
    glow = {"type": "area", "radiance": rgb([4, 3, 2])}
    lamp = quad([-0.3, 2.2, -0.8], [0.6, 0, 0], [0, 0, 0.6])
    scene.add(lamp, (ours + ", emission = [4, 3, 2]", theirs), CAGED, emitter=glow)


def scattering_albedo(color, anisotropy):
    """The albedo at which a deep medium reflects this share of diffuse light, by van de Hulst's formula."""
    albedos = np.linspace(0, 1, 100_001)
    s = np.sqrt((1 - albedos) / (1 - anisotropy * albedos))
    return float(np.interp(color, (1 - s) * (1 - 0.139 * s) / (1 + 1.17 * s), albedos))


def cloud(extinction, albedo, anisotropy):
    phase = {"type": "hg", "g": anisotropy}
    scale = max(extinction)
    sigma_t = rgb([part / scale for part in extinction])
    return {"type": "homogeneous", "albedo": rgb(albedo), "sigma_t": sigma_t, "scale": scale, "phase": phase}


def a_caged_subsurface(scene):
    color, radius = [0.8, 0.5, 0.3], [0.4, 0.25, 0.15]
    ours = f"specular = 0, subsurface = 1, subsurface_color = {color}, subsurface_radius = {radius}"
    boundary = {"type": "principledthin", "base_color": rgb(1), "diff_trans": 2.0}
    medium = cloud([1 / part for part in radius], [scattering_albedo(part, 0.4) for part in color], 0.4)
    scene.add(
        gem([0, 0.8, 0], 0.75), (ours + ", subsurface_anisotropy = 0.4", boundary), CAGED, interior=medium
    )
    # Mitsuba counts each scattering within as a bounce.
    scene.integrator, scene.bounces = "volpath", 1000
    scene.panel()


def cloudy_caged_glass(scene):
    Path("cloudy.mtlx").write_text("""<materialx version="1.39">
        <open_pbr_surface name="S" type="surfaceshader">
            <input name="specular_roughness" type="float" value="0"/>
            <input name="transmission_weight" type="float" value="1"/>
            <input name="transmission_color" type="color3" value="0.3, 0.2, 0.1"/>
            <input name="transmission_depth" type="float" value="0.5"/>
            <input name="transmission_scatter" type="color3" value="1.1, 1.2, 0.9"/>
            <input name="transmission_scatter_anisotropy" type="float" value="-0.3"/>
        </open_pbr_surface>
        <surfacematerial name="M" type="material"><input name="surfaceshader" nodename="S"/></surfacematerial>
    </materialx>""")
    extinction = -np.log([0.3, 0.2, 0.1]) / 0.5
    medium = cloud(extinction.tolist(), (np.array([1.1, 1.2, 0.9]) / 0.5 / extinction).tolist(), -0.3)
    scene.add(gem([0, 0.8, 0], 0.75), ("materialx = 'cloudy.mtlx'", glass(0)[1]), CAGED, interior=medium)
    scene.integrator, scene.bounces = "volpath", 1000
    scene.sky([0.8, 0.9, 1.0])


def fog_around_a_lamp(scene):
    scene.add(gem([0.3, 0.7, 0], 0.6), matte([0.8, 0.8, 0.8]), CAGED)
    color = [0.9, 0.7, 0.5]
    scene.text += (
        f"[atmosphere]\ndensity = 0.5\nalbedo = {color}\nanisotropy = 0.5\nbottom = -0.2\ntop = 1.4\n"
    )
    # Mitsuba needs a shape around a medium. This one is too wide for light to find its sides.
    layer = Transform().translate([0, 0.6, 0]).scale([100, 0.8, 100])
    fog = cloud([0.5] * 3, color, 0.5)
    scene.insert({"type": "cube", "to_world": layer, "bsdf": {"type": "null"}, "interior": fog})
    scene.integrator, scene.bounces = "volpath", 1000
    scene.samples = 4 * SAMPLES
    scene.panel()


def a_cloud_under_a_sun_and_a_sky(scene):
    scene.text += (
        f"[[volume]]\nfile = '{CUBE}'\ngrid = 'ramp'\ndensity = 8\nalbedo = [0.95, 0.8, 0.6]\n"
        "anisotropy = 0.3\nposition = [0, 0.8, 0]\nrotation = 30\nscale = 0.6\n"
    )
    # The file's 16 voxels a side fade into one more of nothing on each side.
    voxels = np.pad(np.broadcast_to((np.arange(16) + 0.5) / 16, (16, 16, 16)), 1).astype(np.float32)
    box = Transform().translate([0, 0.8, 0]).rotate([0, 1, 0], 30).scale(0.6 * 18 / 16)
    grid = {"type": "gridvolume", "grid": mi.VolumeGrid(voxels), "to_world": box.translate(-1).scale(2)}
    medium = cloud([8] * 3, [0.95, 0.8, 0.6], 0.3) | {"type": "heterogeneous", "sigma_t": grid}
    scene.insert({"type": "cube", "to_world": box, "bsdf": {"type": "null"}, "interior": medium})
    sun = {"type": "directional", "direction": [1, -1, -0.5], "irradiance": rgb(2)}
    scene.light("type = 'sun'; direction = [1, -1, -0.5]; angle = 0; intensity = 2", sun)
    scene.integrator, scene.bounces = "volpath", 1000
    scene.sky([0.2, 0.3, 0.4])


def depth_of_field(scene):
    scene.add(gem([-0.3, 1, 2], 0.3), matte([0.8, 0.2, 0.1]))
    scene.add(gem([0.5, 0.5, -1], 0.5), matte([0.1, 0.2, 0.8]))
    scene.lens = ", aperture = 0.6, focus_distance = 5.5"
    scene.sensor = {"type": "thinlens", "aperture_radius": 0.3, "focus_distance": 5.5}
    scene.sky([1, 1, 1])


def rejected(ours, theirs):
    error = np.sqrt((ours.var(0, ddof=1) + theirs.var(0, ddof=1)) / SEEDS)
    return float(np.mean(np.abs(ours.mean(0) - theirs.mean(0)) > T_LIMIT * error + ROUNDING))


def compare(build):
    scene = Scene()
    build(scene)
    ours, theirs = scene.by_tetrace().astype(float), scene.by_mitsuba().astype(float)
    return {
        "ratio": ours.mean() / theirs.mean(),
        "rejected": rejected(ours, theirs),
        "rejected_if_brighter": rejected(1.05 * ours, theirs),
    }


SCENES = [
    coloured_walls_under_a_rectangle,
    a_sun_a_point_and_a_sphere,
    a_turned_sky_image,
    smooth_caged_glass_that_absorbs,
    rough_glass,
    glossy_metal,
    a_leaf_before_a_glowing_caged_mesh,
    a_caged_subsurface,
    cloudy_caged_glass,
    fog_around_a_lamp,
    a_cloud_under_a_sun_and_a_sky,
    depth_of_field,
]
print(json.dumps({build.__name__: compare(build) for build in SCENES}))
