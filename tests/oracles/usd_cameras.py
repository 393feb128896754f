"""Writes stages with seeded cameras and RenderProducts, and prints what OpenUSD's frusta say that their pixels see.

Each stage has a wall at Z = 0. A pixel's point on it is null where the camera's clipping hides the wall.
"""

import json
import random

from pxr import Gf, Usd, UsdGeom, UsdRender

POLICIES = [
    "expandAperture",
    "cropAperture",
    "adjustApertureWidth",
    "adjustApertureHeight",
    "adjustPixelAspectRatio",
]
METERS_PER_UNIT = 0.01
FRAME = 2
OVERSCAN = 2
draw = random.Random(7)


def define_camera(stage, projection):
    camera = UsdGeom.Camera.Define(stage, "/Camera")
    camera.CreateProjectionAttr(projection)
    film_scale = 100 if projection == "orthographic" else 1
    translate, rotate = camera.AddTranslateOp(), camera.AddRotateXYZOp()
    for time in (1, 4):
        translate.Set((draw.uniform(-50, 50), draw.uniform(-50, 50), 500), time)
        rotate.Set((draw.uniform(-15, 15), draw.uniform(10, 20), draw.uniform(-40, 40)), time)
        camera.CreateFocalLengthAttr().Set(draw.uniform(40, 70), time)
        camera.CreateHorizontalApertureOffsetAttr().Set(draw.uniform(-3, 3) * film_scale, time)
        camera.CreateVerticalApertureOffsetAttr().Set(draw.uniform(-3, 3) * film_scale, time)
        camera.CreateClippingRangeAttr().Set((draw.uniform(460, 490), draw.uniform(550, 600)), time)
        camera.CreateExposureAttr().Set(draw.uniform(-2, 2), time)
    camera.CreateHorizontalApertureAttr(draw.uniform(20, 36) * film_scale)
    camera.CreateVerticalApertureAttr(draw.uniform(20, 36) * film_scale)
    camera.CreateClippingPlanesAttr([(draw.uniform(-1, 1), 1, -0.1, 20)])
    camera.CreateExposureIsoAttr(draw.uniform(50, 800))
    camera.CreateExposureTimeAttr(draw.uniform(0.1, 1))
    camera.CreateExposureFStopAttr(draw.uniform(1, 3))
    camera.CreateExposureResponsivityAttr(draw.uniform(1, 3))
    return camera


def conform(camera, policy, size, pixel_aspect):
    """Changes a Gf.Camera as the documentation of aspectRatioConformPolicy says. Returns the pixel aspect."""
    picture = size[0] / size[1] * pixel_aspect
    film_is_wider = camera.aspectRatio > picture
    if policy == "adjustPixelAspectRatio":
        return camera.aspectRatio * size[1] / size[0]
    if policy == "adjustApertureHeight" or policy == ("expandAperture" if film_is_wider else "cropAperture"):
        camera.verticalAperture = camera.horizontalAperture / picture
    else:
        camera.horizontalAperture = camera.verticalAperture * picture
    return pixel_aspect


def point_on_wall(camera, size, column, row):
    frustum = camera.frustum
    ray = frustum.ComputePickRay(Gf.Vec2d(2 * (column + 0.5) / size[0] - 1, 1 - 2 * (row + 0.5) / size[1]))
    point = ray.GetPoint(-ray.startPoint[2] / ray.direction[2])
    seen = frustum.ComputeViewMatrix().Transform(point)
    in_front = all(Gf.Dot(Gf.Vec4d(*seen, 1), Gf.Vec4d(plane)) >= 0 for plane in camera.clippingPlanes)
    return list(point * METERS_PER_UNIT) if in_front and frustum.nearFar.Contains(-seen[2]) else None


def case(projection, policy):
    name = f"{projection}_{policy}.usdc"
    stage = Usd.Stage.CreateNew(name)
    UsdGeom.SetStageMetersPerUnit(stage, METERS_PER_UNIT)
    stage.SetStartTimeCode(1)
    stage.SetEndTimeCode(4)
    wall = UsdGeom.Mesh.Define(stage, "/Wall")
    wall.CreatePointsAttr([(-2000, -2000, 0), (2000, -2000, 0), (2000, 2000, 0), (-2000, 2000, 0)])
    wall.CreateFaceVertexCountsAttr([4])
    wall.CreateFaceVertexIndicesAttr([0, 1, 2, 3])
    camera = define_camera(stage, projection)

    size = (draw.randint(10, 16), draw.randint(10, 16))
    pixel_aspect = draw.choice([0.75, 1, 2])
    settings = UsdRender.Settings.Define(stage, "/Render/Settings")
    product = UsdRender.Product.Define(stage, "/Render/Product")
    stage.SetMetadata("renderSettingsPrimPath", "/Render/Settings")
    settings.CreateCameraRel().AddTarget(camera.GetPath())
    settings.CreateProductsRel().AddTarget(product.GetPath())
    settings.CreateAspectRatioConformPolicyAttr(policy)
    settings.CreatePixelAspectRatioAttr(pixel_aspect)
    product.CreateResolutionAttr(Gf.Vec2i(size))
    product.CreateDataWindowNDCAttr((-OVERSCAN / size[0], 0, 1, 1 + OVERSCAN / size[1]))
    stage.Save()

    at_frame = camera.GetCamera(FRAME)
    pixel_aspect = conform(at_frame, policy, size, pixel_aspect)
    pixels = [(column, row) for row in range(-OVERSCAN, size[1]) for column in range(-OVERSCAN, size[0])]
    return {
        "file": name,
        "size": size,
        "pixel_aspect": pixel_aspect,
        "exposure": camera.ComputeLinearExposureScale(FRAME),
        "points": [point_on_wall(at_frame, size, *pixel) for pixel in pixels],
    }


cases = [case(projection, policy) for projection in ("perspective", "orthographic") for policy in POLICIES]
print(json.dumps({"frame": FRAME, "overscan": OVERSCAN, "cases": cases}))
