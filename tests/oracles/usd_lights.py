"""Writes lit stages with OpenUSD, and renders the same scenes with Mitsuba 3, in the working folder.

It prints the name of each scene's stage, and of Mitsuba's picture of it.
"""

import json
import math

import mitsuba as mi
import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdLux, UsdShade

mi.set_variant("scalar_rgb")
mi.set_log_level(mi.LogLevel.Error)
Transform = mi.ScalarTransform4f

SIDE, SAMPLES, ALBEDO, FOV = 24, 4096, 0.6, 30
EYE = Transform().look_at([0.3, 3.5, 4], [0, 0, 0], [0, 1, 0])
# Mitsuba's cameras and flat lights face +Z, and USD's face -Z.
ABOUT_FACE = Transform().rotate([0, 1, 0], 180)
BLACK = {"type": "diffuse", "reflectance": 0}
# A floor, and a card above it that casts a shadow.
CARDS = [
    Transform().rotate([1, 0, 0], -90).scale(9),
    Transform().translate([0, 0.5, 0]).rotate([1, 0, 0], -70).scale(0.4),
]


def rgb(value):
    return {"type": "rgb", "value": value}


def place(prim, transform):
    rows = np.array(transform.matrix, dtype=float).T.tolist()
    UsdGeom.Xformable(prim).AddTransformOp().Set(Gf.Matrix4d(rows))


class Scene:
    """One scene in both programs. Only direct light is compared, since Mitsuba's lamps block light."""

    def __init__(self, name):
        self.stage = Usd.Stage.CreateNew(f"{name}.usdc")
        UsdGeom.SetStageMetersPerUnit(self.stage, 1)
        film = {"type": "hdrfilm", "width": SIDE, "height": SIDE, "rfilter": {"type": "box"}}
        sampler = {"type": "multijitter", "sample_count": SAMPLES}
        self.theirs = {
            "type": "scene",
            "integrator": {"type": "direct"},
            "sensor": {"type": "perspective", "fov": FOV, "to_world": EYE, "film": film, "sampler": sampler},
        }
        camera = UsdGeom.Camera.Define(self.stage, "/Camera")
        camera.CreateHorizontalApertureAttr(20)
        camera.CreateVerticalApertureAttr(20)
        camera.CreateFocalLengthAttr(10 / math.tan(math.radians(FOV / 2)))
        place(camera, EYE @ ABOUT_FACE)
        self.add_cards()

    def add_cards(self):
        material = UsdShade.Material.Define(self.stage, "/Matte")
        shader = UsdShade.Shader.Define(self.stage, "/Matte/Surface")
        shader.CreateIdAttr("UsdPreviewSurface")
        shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set((ALBEDO,) * 3)
        material.CreateSurfaceOutput().ConnectToSource(shader.ConnectableAPI(), "surface")
        for number, transform in enumerate(CARDS):
            mesh = UsdGeom.Mesh.Define(self.stage, f"/Set/Card{number}")
            mesh.CreatePointsAttr([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
            mesh.CreateFaceVertexCountsAttr([4])
            mesh.CreateFaceVertexIndicesAttr([0, 1, 2, 3])
            mesh.CreateSubdivisionSchemeAttr("none")
            UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(material)
            place(mesh, transform)
            bsdf = {"type": "diffuse", "reflectance": ALBEDO}
            self.theirs[f"card{number}"] = {"type": "rectangle", "to_world": transform, "bsdf": bsdf}

    def light(self, schema, transform, intensity):
        light = schema.Define(self.stage, "/Light")
        light.CreateIntensityAttr(intensity)
        place(light, transform)
        return light

    def lamp(self, shape, radiance):
        self.theirs["lamp"] = shape | {"bsdf": BLACK, "emitter": {"type": "area", "radiance": radiance}}


def stretched_disc(scene):
    transform = Transform().look_at([-2, 2, 0], [0, 0, 0], [0, 1, 0]).scale([1.5, 0.4, 1])
    scene.light(UsdLux.DiskLight, transform @ ABOUT_FACE, 9).CreateRadiusAttr(1)
    scene.lamp({"type": "disk", "to_world": transform}, rgb(9))


def normalized_cylinder(scene):
    transform = Transform().translate([1.9, 1.2, 0]).rotate([0, 1, 0], 80)
    light = scene.light(UsdLux.CylinderLight, transform, 30)
    light.CreateRadiusAttr(0.1)
    light.CreateLengthAttr(3)
    light.CreateNormalizeAttr(True)
    tube = {"type": "cylinder", "p0": [-1.5, 0, 0], "p1": [1.5, 0, 0], "radius": 0.1, "to_world": transform}
    scene.lamp(tube, rgb(30 / (2 * math.pi * 0.1 * 3)))


def textured_rectangle(scene):
    v, u = (np.mgrid[0:64, 0:64] + 0.5) / 64
    mi.Bitmap(np.stack([u**2, v**2, 1 - u], -1).astype(np.float32) * 6).write("panel.exr")
    transform = Transform().look_at([0, 1.8, -2], [0, 0, 0], [0, 1, 0]).scale([1.5, 0.7, 1])
    light = scene.light(UsdLux.RectLight, transform @ ABOUT_FACE, 1)
    light.CreateWidthAttr(2)
    light.CreateHeightAttr(2)
    light.CreateTextureFileAttr("./panel.exr")
    # Mitsuba's first row is at the rectangle's -Y.
    texture = {"type": "bitmap", "filename": "panel.exr", "wrap_mode": "clamp"}
    scene.lamp({"type": "rectangle", "to_world": transform.scale([1, -1, 1])}, texture)


def tilted_dome(scene):
    # Mitsuba puts the first and the last row on the poles, which matters less in a large image.
    v, u = (np.mgrid[0:1024, 0:2048] + 0.5) / 1024 * math.pi
    glow = 12 * np.exp(-8 * ((u - 1.2) ** 2 + (v - 0.9) ** 2))
    texels = np.stack([0.1 + glow, 0.1 + 0.6 * glow, 0.4 + 0.3 * np.sin(u) * np.sin(v)], -1)
    mi.Bitmap(texels.astype(np.float32)).write("sky.exr")
    transform = Transform().rotate([1, 0, 0], 35).rotate([0, 1, 0], 40)
    scene.light(UsdLux.DomeLight, transform, 2).CreateTextureFileAttr("./sky.exr")
    scene.theirs["sky"] = {"type": "envmap", "filename": "sky.exr", "scale": 2, "to_world": transform}

    # Mitsuba 3.9.1 ends a shadow ray to the sky at twice its start's distance from the origin, so it misses
    # the card from the floor below. Far from the origin, the same scene has all of its shadow.
    for name in ["sensor", "card0", "card1"]:
        part = scene.theirs[name]
        part["to_world"] = Transform().translate([0, 20, 0]) @ part["to_world"]


def write(build):
    name = build.__name__
    scene = Scene(name)
    build(scene)
    scene.stage.Save()
    mi.Bitmap(mi.render(mi.load_dict(scene.theirs))).write(f"{name}.exr")
    return f"{name}.usdc", f"{name}.exr"


print(json.dumps(dict(map(write, [stretched_disc, normalized_cylinder, textured_rectangle, tilted_dome]))))
