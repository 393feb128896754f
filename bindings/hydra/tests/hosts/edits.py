"""Renders shot.usda as it is, and again after each edit in its arguments. Picture N is hydra.N.exr.

An edit is `ATTRIBUTE=VALUE`, or the path of a prim to deactivate.
"""

import ast
import sys

from pxr import Usd, UsdAppUtils, UsdGeom

stage = Usd.Stage.Open("shot.usda")
recorder = UsdAppUtils.FrameRecorder("HdTetraceRendererPlugin", False)
recorder.SetImageWidth(64)
recorder.SetCameraLightEnabled(False)
recorder.SetDomeLightVisibility(True)
recorder.SetActiveRenderSettingsPrimPath("/Render/settings")
camera = UsdGeom.Camera(stage.GetPrimAtPath("/camera"))


def record(number):
    recorder.Record(stage, camera, 1, f"hydra.{number}.exr")
    stage.GetRootLayer().Export(f"edited.{number}.usda")


record(0)
for number, edit in enumerate(sys.argv[1:], start=1):
    path, _, value = edit.partition("=")
    if value:
        stage.GetAttributeAtPath(path).Set(ast.literal_eval(value))
    else:
        stage.GetPrimAtPath(path).SetActive(False)
    record(number)
