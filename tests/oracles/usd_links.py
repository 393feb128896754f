"""Writes seeded stages of triangles and one light with random links into a folder.

`expected.json` has what OpenUSD makes of each: whether each triangle is in the `lightLink` and the `shadowLink`.
"""

import json
import random
import sys
from pathlib import Path

from pxr import Usd, UsdGeom, UsdLux

sys.dont_write_bytecode = True
from usd_bindings import add_collection, add_tree, add_triangle

STAGES = 100


def make_stage(seed, file):
    rng = random.Random(seed)
    stage = Usd.Stage.CreateNew(str(file))
    world = add_tree(stage, "/World", 3, 1, lambda path: add_triangle(stage, path)).GetPrim()
    prims = list(Usd.PrimRange(world))
    paths = [prim.GetPath() for prim in prims]
    shared = [add_collection(rng, world, "set", paths, []).GetCollectionPath()]

    light = UsdLux.SphereLight.Define(stage, "/World/Light").GetPrim()
    queries = []
    for name in ("lightLink", "shadowLink"):
        collection = Usd.CollectionAPI(light, name)
        kind = rng.randrange(4)
        if kind == 0:
            collection.CreateExcludesRel().SetTargets(rng.sample(paths, 5))
        elif kind < 3:
            collection.CreateIncludeRootAttr(False)
            add_collection(rng, light, name, paths, shared)
        queries.append(collection.ComputeMembershipQuery())
    stage.Save()

    members = [set(Usd.CollectionAPI.ComputeIncludedPaths(query, stage)) for query in queries]
    meshes = [prim.GetPath() for prim in prims if prim.IsA(UsdGeom.Mesh)]
    return {str(path): [path in each for each in members] for path in meshes}


folder = Path(sys.argv[1])
files = [f"{seed}.{'usdc' if seed % 2 else 'usda'}" for seed in range(STAGES)]
expected = {file: make_stage(seed, folder / file) for seed, file in enumerate(files)}
(folder / "expected.json").write_text(json.dumps(expected))
