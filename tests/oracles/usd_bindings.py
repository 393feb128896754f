"""Writes seeded stages full of bindings, collections, instances and inherited colours into a folder.

`expected.json` has what OpenUSD makes of each: every triangle's material and colour, by the X that it starts at.
"""

import json
import random
import sys
from pathlib import Path

from pxr import Sdf, Usd, UsdGeom, UsdShade

STAGES = 150
NAMES = ["A", "B", "Ab"]
PURPOSES = ["", "", "", "full", "preview"]
STRENGTHS = ["weakerThanDescendants", "weakerThanDescendants", "strongerThanDescendants"]
FALLBACK = (0.25, 0.5, 0.75)
UNBOUND_GREY = (0.6, 0.6, 0.6)


def add_material(stage, path):
    """A material whose colour is the primvar `displayColor`."""
    material = UsdShade.Material.Define(stage, path)
    surface = UsdShade.Shader.Define(stage, f"{path}/Surface")
    surface.CreateIdAttr("UsdPreviewSurface")
    reader = UsdShade.Shader.Define(stage, f"{path}/Reader")
    reader.CreateIdAttr("UsdPrimvarReader_float3")
    reader.CreateInput("varname", Sdf.ValueTypeNames.String).Set("displayColor")
    reader.CreateInput("fallback", Sdf.ValueTypeNames.Float3).Set(FALLBACK)
    color = surface.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f)
    color.ConnectToSource(reader.CreateOutput("result", Sdf.ValueTypeNames.Float3))
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", Sdf.ValueTypeNames.Token))
    return material


def add_tree(stage, path, depth, spacing, add_leaf):
    """Groups `depth` levels deep, whose leaves are `spacing` apart."""
    if depth == 0:
        return add_leaf(path)
    group = UsdGeom.Xform.Define(stage, path)
    for index, name in enumerate(NAMES):
        child = add_tree(stage, f"{path}/{name}", depth - 1, spacing, add_leaf)
        child.AddTranslateOp().Set((index * spacing * len(NAMES) ** (depth - 1), 0, 0))
    return group


def add_triangle(stage, path):
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr([(0, 0, 0), (0.25, 0, 0), (0, 1, 0)])
    mesh.CreateFaceVertexCountsAttr([3])
    mesh.CreateFaceVertexIndicesAttr([0, 1, 2])
    return mesh


def random_expression(rng, paths, depth=2):
    if depth > 0 and rng.random() < 0.6:
        left, right = (random_expression(rng, paths, depth - 1) for _ in range(2))
        text = left + rng.choice([" ", " + ", " & ", " - "]) + right
        return rng.choice(["{}", "({})", "~({})"]).format(text)
    path = str(rng.choice(paths))
    name = rng.choice([*NAMES, "A*", "?", "[!A]", "[A-B]b", "*b"])
    return rng.choice([path, f"{path}//", f"{path}//{name}", f"//{name}", f"//{name}/B//", f"{name}//"])


def add_collection(rng, prim, name, paths, earlier):
    collection = Usd.CollectionAPI.Apply(prim, name)
    if rng.random() < 0.3:
        collection.CreateMembershipExpressionAttr(Sdf.PathExpression(random_expression(rng, paths)))
        return collection
    collection.CreateExpansionRuleAttr(rng.choice(["expandPrims", "expandPrims", "explicitOnly"]))
    included = rng.sample(paths, min(len(paths), 4)) + rng.sample(
        earlier, min(len(earlier), rng.randrange(2))
    )
    collection.CreateIncludesRel().SetTargets(included)
    collection.CreateExcludesRel().SetTargets(rng.sample(paths, rng.randrange(2)))
    collection.CreateIncludeRootAttr(rng.random() < 0.2)
    return collection


def decorate(rng, root, materials):
    """Gives random bindings and colours to the prims under a root."""
    collections = []
    for prim in [prim for prim in Usd.PrimRange(root) if prim.IsA(UsdGeom.Xformable)]:
        under = Usd.PrimRange(prim, Usd.TraverseInstanceProxies())
        paths = [each.GetPath() for each in under if each.IsA(UsdGeom.Xformable)]
        if rng.random() < 0.15:
            binder = UsdShade.MaterialBindingAPI.Apply(prim)
            binder.Bind(rng.choice(materials), rng.choice(STRENGTHS), rng.choice(PURPOSES))
        for name in rng.sample("xyz", rng.choice([0, 0, 0, 1, 3]) if len(paths) > 1 else 0):
            collection = add_collection(rng, prim, name, paths, collections)
            collections.append(collection.GetCollectionPath())
            binder = UsdShade.MaterialBindingAPI.Apply(prim)
            binder.Bind(collection, rng.choice(materials), name, rng.choice(STRENGTHS), rng.choice(PURPOSES))
        if rng.random() < 0.2:
            primvar = UsdGeom.PrimvarsAPI(prim).CreatePrimvar("displayColor", Sdf.ValueTypeNames.Color3fArray)
            primvar.Set([[rng.randrange(9) / 8 for _ in range(3)]])
            if rng.random() < 0.2:
                primvar.GetAttr().Block()


def make_stage(seed, file):
    rng = random.Random(seed)
    stage = Usd.Stage.CreateNew(str(file))
    add_tree(stage, "/Asset", 2, 1, lambda path: add_triangle(stage, path))
    asset = stage.GetPrimAtPath("/Asset")
    decorate(rng, asset, [add_material(stage, f"/Asset/Own{index}") for index in range(2)])

    def add_reference(path):
        xform = UsdGeom.Xform.Define(stage, path)
        xform.GetPrim().GetReferences().AddInternalReference("/Asset")
        xform.GetPrim().SetInstanceable(rng.random() < 0.8)
        return xform

    world = add_tree(stage, "/World", 2, 10, add_reference).GetPrim()
    decorate(rng, world, [add_material(stage, f"/Shared{index}") for index in range(4)])
    asset.SetSpecifier(Sdf.SpecifierClass)
    stage.Save()
    return stage


def triangles_of(stage):
    triangles = {}
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.IsA(UsdGeom.Mesh):
            x = UsdGeom.Mesh(prim).ComputeLocalToWorldTransform(0).ExtractTranslation()[0]
            material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("full")
            colors = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("displayColor").Get()
            color = tuple(colors[0]) if colors else FALLBACK if material else UNBOUND_GREY
            triangles[round(x)] = (material.GetPrim().GetName() if material else "default", color)
    return triangles


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    files = [f"{seed}.{'usdc' if seed % 2 else 'usda'}" for seed in range(STAGES)]
    expected = {file: triangles_of(make_stage(seed, folder / file)) for seed, file in enumerate(files)}
    (folder / "expected.json").write_text(json.dumps(expected))
