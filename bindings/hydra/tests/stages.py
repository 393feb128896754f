"""The stages that the tests render. Most of their prims come from files that other programs wrote."""

import os
from pathlib import Path

ASSETS = Path(os.environ.get("TETRACE_ASSETS", Path(__file__).parents[4] / "shared/assets")).resolve()

LIGHTS = """
def DomeLight "sky" {
    float inputs:intensity = 0.5
}
def DistantLight "sun" {
    float inputs:intensity = 2
    bool inputs:normalize = true
}
"""


def at(x, y, z):
    return f"""
        double3 xformOp:translate = ({x}, {y}, {z})
        uniform token[] xformOpOrder = ["xformOp:translate"]"""


def write_shot(prims, eye, *, up="Y", settings="", lights=LIGHTS, name="shot.usda"):
    """Writes a stage whose camera is at `eye`, and looks level along -Z or, if that is up, along Y."""
    if os.environ.get("USDIMAGINGGL_ENGINE_ENABLE_SCENE_INDEX") == "0":
        settings += f'\ntoken tetrace:upAxis = "{up}"'
    Path(name).write_text(f"""#usda 1.0
        (
            upAxis = "{up}"
            metersPerUnit = 1
            startTimeCode = 1
            endTimeCode = 24
        )
        def Camera "camera" {{
            float focalLength = 24
            float horizontalAperture = 24
            float verticalAperture = 18
            float2 clippingRange = (0.1, 10000)
            double shutter:open = -0.25
            double shutter:close = 0.25
            double3 xformOp:translate = {eye}
            float xformOp:rotateX = {90 if up == "Z" else 0}
            uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateX"]
        }}
        def Scope "Render" {{
            def RenderSettings "settings" {{
                int tetrace:render:spp = 8
                # Every copy that moves is in its cage, however near it is.
                float tetrace:render:lod = 0
                {settings}
            }}
        }}
        {lights}
        {prims}
    """)


def forest(wind):
    """Nine of Blender's trees. Each is a trunk with instances for leaves."""
    positions = [(3 * column, 3 * row, 0) for row in range(3) for column in range(-1, 2)]
    return f"""
        def PointInstancer "forest" {{
            {wind}
            
            rel prototypes = </forest/tree>
            int[] protoIndices = {[0] * len(positions)}
            point3f[] positions = {positions}
            def "tree" (references = @{ASSETS}/../cases/usd/blender_tree.usda@) {{}}
        }}"""


def crowd(count):
    """Copies of one skinned character, each at another point of its walk."""
    return "".join(
        f"""
        def Xform "agent{index}" {{
            {at(index % 4 - 2, 0, -(index // 4))}
            double primvars:tetrace:tolerance = 0.02
            def "man" (references = @{ASSETS}/usd/CesiumMan.usdz@ (offset = {-2 * index})) {{}}
        }}"""
        for index in range(count)
    )


def painted(solid, shaders):
    """A solid whose material has these lines."""
    return f"""
        def {solid} "solid" (apiSchemas = ["MaterialBindingAPI"]) {{
            rel material:binding = </paint>
        }}
        def Material "paint" {{
            {shaders}
        }}"""
