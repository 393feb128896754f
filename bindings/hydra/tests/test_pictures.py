"""What usdrecord renders through the delegate is what `tetrace render` makes of the same stage."""

import pytest
from programs import assert_agrees, colours, counts, difference, tetrace_render, usdrecord
from stages import ASSETS, at, crowd, forest, painted, write_shot

each_front_end = pytest.mark.usefixtures("each_front_end")


@each_front_end
@pytest.mark.parametrize("key", ["strength = 0.3", "speed = 20"])
def test_a_forest_moves_in_wind_with_one_cage(key):
    write_shot(forest(f"float primvars:tetrace:wind:{key}"), (0, -8, 1.5), up="Z")
    first, later = counts(usdrecord("1,12"))
    tetrace_render("1,12")
    assert_agrees(1)
    assert_agrees(12)
    assert difference("hydra.1.exr", "hydra.12.exr") > 0.008
    assert (first["models"], first["copies"]) == (1, 9)
    assert first["tets"] > 0
    assert later["models_made"] == first["models_made"]


@each_front_end
def test_a_crowd_shares_one_cage():
    write_shot(crowd(8), (-0.5, 0.8, 3.5))
    first, later = counts(usdrecord("1,9"))
    tetrace_render("1,9")
    # A cage that is fitted to one frame's poses differs a little from one that is fitted to all.
    assert_agrees(1, within=0.02)
    assert_agrees(9, within=0.02)
    assert difference("hydra.1.exr", "hydra.9.exr") > 0.04
    assert (first["models"], first["copies"]) == (1, 8)
    assert first["tets"] > 0
    assert later["models_made"] == 1


@each_front_end
def test_a_volume_in_haze():
    volume = f"""
        def Volume "smoke" {{
            rel field:density = </smoke/density>
            def OpenVDBAsset "density" {{
                asset filePath = @{ASSETS}/vdb/torus01.vdb@
                token fieldName = "voxel_fog_density"
            }}
        }}"""
    write_shot(volume, (0, 0.3, 3), settings="float tetrace:atmosphere:density = 0.0625")
    usdrecord()
    tetrace_render("1", "--set", "atmosphere.density=0.0625")
    assert_agrees()


def test_a_materialx_network():
    """A scene delegate passes MaterialX on only if OpenUSD was built with it, and conda-forge's is not."""
    shaders = """
        token outputs:mtlx:surface.connect = </paint/surface.outputs:out>
        def Shader "surface" {
            uniform token info:id = "ND_standard_surface_surfaceshader"
            color3f inputs:base_color.connect = </paint/tint.outputs:out>
            token outputs:out
        }
        def Shader "tint" {
            uniform token info:id = "ND_multiply_color3"
            color3f inputs:in1 = (0.9, 0.5, 0.1)
            color3f inputs:in2 = (1, 0.5, 0.5)
            color3f outputs:out
        }"""
    write_shot(painted("Sphere", shaders), (0, 0, 4))
    usdrecord()
    tetrace_render()
    assert_agrees()
    red, _, blue = colours("hydra.1.exr")[20:28, 22:26].mean(axis=(0, 1))
    assert red > 4 * blue


@each_front_end
def test_curves_and_tiled_textures():
    prims = f"""
                def "curves" (references = @{ASSETS}/usd/curves/basicCurves.usda@</World>) {{}}
        def Xform "tiles" {{
            {at(-5, -2, -2)}
            def "set" (references = @{ASSETS}/usd/udims/usdUdims.usdz@) {{}}
        }}"""
    write_shot(prims, (0, 1, 10))
    usdrecord()
    tetrace_render()
    assert_agrees()


@each_front_end
def test_blur_links_and_lights():
    prims = f"""
        def Cube "flying" {{
            double3 xformOp:translate.timeSamples = {{ 0: (-4, 0, 0), 2: (1, 0, 0) }}
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }}
        def Cube "unlit" {{
            {at(2, 0, 0)}
        }}"""
    lights = f"""
        def RectLight "key" {{
            float inputs:intensity = 60
            color3f inputs:color = (1, 0.8, 0.6)
            rel collection:lightLink:excludes = </unlit>
            {at(0, 0, 7)}
        }}
        def SphereLight "fill" {{
            float inputs:intensity = 30
            {at(0, 5, 3)}
        }}"""
    write_shot(prims, (0, 0, 6), lights=lights)
    assert "Tetrace:" not in usdrecord().stdout.replace("hdTetrace:", "")
    tetrace_render()
    assert_agrees()
