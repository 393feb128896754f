"""What a host does beside rendering one picture: edits, passes, its own resolver, and errors."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from programs import (
    HEIGHT,
    HOSTS,
    OPENUSD,
    WIDTH,
    assert_agrees,
    channels,
    compile_host,
    counts,
    difference,
    run,
    tetrace_render,
    usdrecord,
)
from stages import ASSETS, forest, painted, write_shot

PLAIN = """
    token outputs:surface.connect = </paint/surface.outputs:surface>
    def Shader "surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor = (0.1, 0.2, 0.8)
        token outputs:surface
    }"""


@pytest.mark.usefixtures("each_front_end")
def test_an_edit_reads_only_what_it_touches():
    write_shot(
        forest("float primvars:tetrace:wind:strength = 0.3") + painted("Cube", PLAIN), (0, -8, 1.5), up="Z"
    )
    # Each edit, with how many parts it may read and how many models it may make.
    edits = [
        ("/camera.xformOp:translate=(1, -7, 2)", 0, 0),
        ("/sun.inputs:intensity=8", 1, 0),
        ("/paint/surface.inputs:diffuseColor=(0.9, 0.9, 0)", 1, 0),
        ("/solid.size=3", 1, 1),
        (f"/forest.positions={[(x - 4, 0, 0) for x in range(9)]}", 1, 0),
        ("/solid", 0, 0),
    ]
    told = counts(run(OPENUSD / "bin/python", HOSTS / "edits.py", *(edit for edit, _, _ in edits)))
    assert len(told) == len(edits) + 1
    for number, (edit, parts, models) in enumerate(edits, start=1):
        before, after = told[number - 1], told[number]
        assert after["parts_read"] - before["parts_read"] == parts, edit
        assert after["models_made"] - before["models_made"] == models, edit
        tetrace_render(stage=f"edited.{number}.usda")
        assert difference(f"hydra.{number}.exr", "own.1.exr") < 0.004, edit
        assert difference(f"hydra.{number}.exr", f"hydra.{number - 1}.exr") > 0.008, edit


def test_passes_are_those_of_a_file():
    compile_host(
        "passes.cpp", "passes", "usdImagingGL usd hd sdf cameraUtil vt tf", "-Wl,--copy-dt-needed-entries"
    )
    write_shot(painted("Sphere", PLAIN), (0.5, -4, 0.5), up="Z")
    run("./passes", "cameraDepth", "depth", "normal", "albedo")
    tetrace_render("1", "--aov", "depth,normal,albedo")
    own = channels("own.1.exr")

    def aov(name):
        """Hydra's rows run from the bottom up."""
        return np.fromfile(name, np.float32).reshape(HEIGHT, WIDTH, -1)[::-1].squeeze()

    is_hit = own["Z"] < 10
    assert 0.1 < is_hit.mean() < 0.5
    np.testing.assert_allclose(aov("cameraDepth")[is_hit], own["Z"][is_hit], rtol=1e-4)
    np.testing.assert_allclose(aov("depth"), np.where(is_hit, 1 - 0.1 / own["Z"], 1), atol=1e-4)
    np.testing.assert_allclose(aov("albedo"), np.dstack([own[f"albedo.{c}"] for c in "RGB"]), atol=2e-3)
    # A file has Y up, and Hydra the stage's own axes.
    np.testing.assert_allclose(aov("normal"), np.dstack([own["N.X"], -own["N.Z"], own["N.Y"]]), atol=2e-3)


@pytest.mark.usefixtures("each_front_end")
def test_layers_and_textures_come_through_a_studios_resolver(monkeypatch):
    compile_host("resolver.cpp", "resolver.so", "ar tf", "-shared")
    types = {"VaultResolver": {"bases": ["ArResolver"], "uriSchemes": ["vault"]}}
    plugin = {"Type": "library", "Name": "vault", "LibraryPath": "resolver.so", "Info": {"Types": types}}
    Path("plugInfo.json").write_text(json.dumps({"Plugins": [plugin]}))
    monkeypatch.setenv("PXR_PLUGINPATH_NAME", str(Path.cwd()), prepend=os.pathsep)

    shutil.copytree(ASSETS / "usd/udims", "vault", copy_function=shutil.copyfile)
    layer = Path("vault/usdUdims.usda").read_text()
    assert "@texture" in layer

    Path("vault/tiles.usda").write_text(layer.replace("@texture", "@vault:texture"))
    write_shot('def "tiles" (references = @vault:tiles.usda@) {}', (5, 1, 10))
    write_shot('def "tiles" (references = @vault/usdUdims.usda@) {}', (5, 1, 10), name="files.usda")
    usdrecord()
    tetrace_render(stage="files.usda")
    assert_agrees()


@pytest.mark.parametrize(
    ("prims", "settings", "words"),
    [
        ('def Cube "a" {}', "int tetrace:render:bonces = 2", "did you mean `bounces`"),
        ('def Cube "a" {\nfloat primvars:tetrace:wind:sped = 1\n}', "", "unknown key `sped`"),
        ('def Cube "a" {}', 'token tetrace:device = "gpu"', "not auto, optix, cuda or cpu"),
    ],
)
def test_a_mistake_fails_the_render(prims, settings, words):
    write_shot(prims, (0, 0, 5), settings=settings)
    done = usdrecord(check=False)
    assert done.returncode != 0
    assert words in done.stdout
