"""Usage: usd_composed.py CODES STAGE...

Prints a line of JSON for each stage, with every prim as OpenUSD composes it, and its values at the time codes.
"""

import json
import math
import sys

import numpy as np
from pxr import Gf, Sdf, Usd, Vt

QUATERNIONS = (Gf.Quatd, Gf.Quatf, Gf.Quath)
TEXT_TYPES = ("string", "token", "asset")


def summary(attribute, code):
    """A list of texts, or for numbers their count, their size and a sum that depends on their order."""
    source = attribute.GetResolveInfo(code).GetSource()
    value = attribute.Get(code)
    if (
        value is None
        or isinstance(value, Sdf.UnregisteredValue)
        or source in (Usd.ResolveInfoSourceFallback, Usd.ResolveInfoSourceNone)
    ):
        return None
    type_name = attribute.GetTypeName()
    elements = value if type_name.isArray else [value]
    if str(type_name.scalarType) in TEXT_TYPES:
        return [text.authoredPath if isinstance(text, Sdf.AssetPath) else text for text in elements]
    if isinstance(value, (*QUATERNIONS, Vt.QuatdArray, Vt.QuatfArray, Vt.QuathArray)):
        elements = [[turn.real, *turn.imaginary] for turn in elements]
        elements = [np.divide(turn, np.linalg.norm(turn) or 1) for turn in elements]
    if str(type_name.scalarType) == "timecode":
        elements = [float(code) for code in elements]
    numbers = np.array(elements, dtype=float).ravel()
    finite = np.where(np.isfinite(numbers), numbers, 0)
    weights = 1 + np.arange(len(numbers)) % 7
    sums = [len(numbers), np.abs(finite).sum(), (finite * weights).sum()]
    return [float(total) if math.isfinite(total) else 0 for total in sums]


def describe(prim, codes):
    values, targets = {}, {}
    for attribute in prim.GetAuthoredAttributes():
        if attribute.HasAuthoredConnections():
            targets[attribute.GetName()] = [str(path) for path in attribute.GetConnections()]
        type_name = attribute.GetTypeName()
        if type_name and str(type_name.scalarType) not in ("pathExpression", "opaque", "group"):
            values[attribute.GetName()] = [summary(attribute, code) for code in codes]
    for relationship in prim.GetAuthoredRelationships():
        targets[relationship.GetName()] = [str(path) for path in relationship.GetForwardedTargets()]
    # Where a target outside an instance leads depends on which instance OpenUSD made the prototype from.
    instance = prim.GetParent()
    while prim.IsInstanceProxy() and not instance.IsInstance():
        instance = instance.GetParent()
    return {
        "scope": f"{instance.GetPath()}/" if prim.IsInstanceProxy() else "/",
        "path": str(prim.GetPath()),
        "head": f"{prim.GetSpecifier().displayName} {prim.GetTypeName()} {prim.IsActive()} {prim.IsInstance()}".lower(),
        "values": values,
        "targets": targets,
    }


def main():
    codes = json.loads(sys.argv[1])
    for path in sys.argv[2:]:
        stage = Usd.Stage.Open(path)
        prims = stage.Traverse(Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate))
        print(json.dumps([describe(prim, codes) for prim in prims]))


main()
