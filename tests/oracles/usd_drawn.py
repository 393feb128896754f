"""Usage: usd_drawn.py FOLDER

FOLDER/jobs.json lists stages, each with times in seconds. For each time, this writes the corners of all the faces that
OpenUSD would draw to FOLDER/STAGE.TIME as float32, in metres with Y up, and prints what each material covers as JSON.

A corner is a position, a normal, a base colour, texture coordinates, the index of a material, and whether it is needless. NaN stands for a value
that the stage does not fix.
"""

import json
import sys
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, UsdSkel

# The MaterialX surfaces among the public stages. usd-core has no MaterialX, so it cannot give their colours.
MATERIALX_SURFACES = ("ND_standard_surface_surfaceshader", "ND_surface_unlit")
UNBOUND_GREY = (0.6, 0.6, 0.6)
PREVIEW_GREY = (0.18, 0.18, 0.18)
UNKNOWN = (np.nan, np.nan, np.nan)
# Tetrace has this many faces around a round solid.
SEGMENTS = 64


def revolve(profile):
    """The points and the quads of a surface about Z, from radii and heights."""
    turns = np.arange(SEGMENTS) * 2 * np.pi / SEGMENTS
    points = [(radius * np.cos(turn), radius * np.sin(turn), z) for radius, z in profile for turn in turns]
    corners = [
        (ring + up) * SEGMENTS + (segment + along) % SEGMENTS
        for ring in range(len(profile) - 1)
        for segment in range(SEGMENTS)
        for up, along in ((0, 0), (0, 1), (1, 1), (1, 0))
    ]
    return points, corners


def solid(prim, time):
    """The points and the corners of an implicit solid's quads, or None for any other prim."""

    def get(name):
        return prim.GetAttribute(name).Get(time)

    kind = prim.GetTypeName()
    if kind == "Cube":
        half = get("size") / 2
        points = [(x, y, z) for z in (-half, half) for y in (-half, half) for x in (-half, half)]
        return np.array(points), [0, 2, 3, 1, 4, 5, 7, 6, 0, 1, 5, 4, 2, 6, 7, 3, 0, 4, 6, 2, 1, 3, 7, 5]
    if kind == "Plane":
        x, y = (get("width") / 2, get("length") / 2)[:: 1 if get("axis") == "Z" else -1]
        points, corners = [(-x, -y, 0), (x, -y, 0), (x, y, 0), (-x, y, 0)], [0, 1, 2, 3]
    elif kind in ("Sphere", "Cone", "Cylinder", "Cylinder_1", "Capsule", "Capsule_1"):
        low, high = (get("radiusBottom"), get("radiusTop")) if kind.endswith("_1") else [get("radius")] * 2
        top = 0 if kind == "Sphere" else get("height") / 2
        profile = [(0, -top), (low, -top), *[(high, top)] * (kind != "Cone"), (0, top)]
        if kind == "Sphere" or kind.startswith("Capsule"):
            tilts = np.linspace(0, np.pi / 2, SEGMENTS // 4 + 1)
            profile = [(low * np.sin(tilt), -top - low * np.cos(tilt)) for tilt in tilts]
            profile += [(high * np.cos(tilt), top + high * np.sin(tilt)) for tilt in tilts]
        points, corners = revolve(profile)
    else:
        return None
    axis = "Z" if kind == "Sphere" else get("axis")
    return np.array(points)[:, {"X": [2, 0, 1], "Y": [1, 2, 0]}.get(axis, [0, 1, 2])], corners


def look_of(prim, time):
    """The name of a prim's material, and its base colour: three numbers, or a primvar's name and a fallback."""
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial(UsdShade.Tokens.full)[0]
    shaders = [material.ComputeSurfaceSource(context)[0] for context in ("", "mtlx")] if material else []
    shader = next(
        (shader for shader in shaders if shader and shader.GetShaderId() == "UsdPreviewSurface"), None
    )
    if not shader and any(other and other.GetShaderId() in MATERIALX_SURFACES for other in shaders):
        return material.GetPrim().GetName(), None, UNKNOWN
    if not shader:
        return "default", "displayColor", UNBOUND_GREY

    def source(owner, name):
        found = owner.GetInput(name).GetValueProducingAttributes() if owner.GetInput(name) else []
        return found[0] if found else None

    def value(owner, name, fallback):
        found = source(owner, name).Get(time) if source(owner, name) else None
        return fallback if found is None else found

    name = material.GetPrim().GetName()
    diffuse = source(shader, "diffuseColor")
    if value(shader, "useSpecularWorkflow", 0) or value(shader, "opacity", 1) != 1:
        return name, None, UNKNOWN
    if not diffuse or not diffuse.GetName().startswith("outputs:"):
        return name, None, value(shader, "diffuseColor", PREVIEW_GREY)
    reader = UsdShade.Shader(diffuse.GetPrim())
    if reader.GetShaderId() == "UsdPrimvarReader_float3":
        return name, value(reader, "varname", ""), value(reader, "fallback", (0, 0, 0))
    return name, None, UNKNOWN


class Shape:
    """A gprim's faces in its own space."""

    def __init__(self, prim, time):
        self.prim, self.time = prim, time
        mesh = UsdGeom.Mesh(prim)
        if mesh:
            moves = mesh.GetVelocitiesAttr().HasAuthoredValue()
            points = mesh.ComputePointsAtTime(time, time) if moves else mesh.GetPointsAttr().Get(time)
            self.points = np.array(points or [], dtype=float).reshape(-1, 3)
            self.counts = np.array(mesh.GetFaceVertexCountsAttr().Get(time) or [], dtype=int)
            self.indices = np.array(mesh.GetFaceVertexIndicesAttr().Get(time) or [], dtype=int)
        else:
            self.points, corners = solid(prim, time) or (np.zeros((0, 3)), [])
            self.counts, self.indices = np.full(len(corners) // 4, 4), np.array(corners, dtype=int)
        if len(self.points) == 0 or self.counts.sum() != len(self.indices):
            self.counts, self.indices = self.counts[:0], self.indices[:0]
        self.faces = np.repeat(np.arange(len(self.counts)), self.counts)
        self.is_left_handed = bool(mesh) and mesh.GetOrientationAttr().Get(time) == "leftHanded"

        self.looks = [look_of(prim, time)]
        self.face_looks = np.zeros(len(self.counts), dtype=int)
        for subset in UsdGeom.Subset.GetGeomSubsets(UsdGeom.Imageable(prim), "face") if mesh else []:
            look = look_of(subset.GetPrim(), time)
            if repr(look) != repr(self.looks[0]):
                self.face_looks[self.faces_in(subset.GetIndicesAttr())] = len(self.looks)
                self.looks.append(look)
        if mesh:
            self.face_looks[self.faces_in(mesh.GetHoleIndicesAttr())] = -1

        self.uvs = self.on_corners(UsdGeom.PrimvarsAPI(prim).GetPrimvar("st"), 2, constant=False)
        self.normals = None
        is_skinned = prim.HasAttribute("primvars:skel:jointIndices") or prim.HasAttribute("skel:blendShapes")
        if mesh and mesh.GetSubdivisionSchemeAttr().Get() == "none" and not is_skinned:
            self.normals = self.on_corners(UsdGeom.PrimvarsAPI(prim).GetPrimvar("normals"), 3)
            if self.normals is None:
                self.normals = self.spread(mesh.GetNormalsAttr().Get(time), mesh.GetNormalsInterpolation(), 3)

    def faces_in(self, attribute):
        return np.isin(np.arange(len(self.counts)), list(attribute.Get(self.time) or []))

    def spread(self, values, interpolation, width):
        values = np.array(values or [], dtype=float)
        corners = np.arange(len(self.indices))
        picks = {"constant": 0 * corners, "uniform": self.faces, "faceVarying": corners}.get(
            interpolation, self.indices
        )
        fits = values.size and values.shape[-1] == width and values.size // width > picks.max(initial=0)
        return values.reshape(-1, width)[picks] if fits else None

    def on_corners(self, primvar, width, constant=True):
        if not primvar or not (constant or primvar.GetInterpolation() != "constant"):
            return None
        return self.spread(primvar.ComputeFlattened(self.time), primvar.GetInterpolation(), width)

    def colors(self, look, inherited):
        _, name, fallback = look
        own = UsdGeom.PrimvarsAPI(self.prim).GetPrimvar(name) if name else None
        if own and own.HasAuthoredValue():
            found = self.on_corners(own, 3)
            return fallback if found is None else found
        return inherited.get(name, fallback)

    def needless_corners(self):
        """Whether each corner lies on the line between its neighbours, so that no triangle need have it."""
        starts, counts = (np.cumsum(self.counts) - self.counts)[self.faces], self.counts[self.faces]
        places, points = np.arange(len(self.faces)) - starts, self.points[self.indices]
        before, after = (points[starts + (places + step) % counts] - points for step in (-1, 1))
        sizes = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
        return np.linalg.norm(np.cross(before, after), axis=1) <= 1e-4 * sizes

    def triangles(self):
        """The corners of each face's fan."""
        starts = (np.cumsum(self.counts) - self.counts)[self.faces]
        last = np.flatnonzero(np.arange(len(self.faces)) - starts >= 2)
        return starts[last], last - 1, last


class Drawing:
    def __init__(self, time, to_world):
        self.time, self.to_world = time, to_world
        self.shapes, self.corners, self.materials = {}, [], {}

    def add_shape(self, prim, place, inherited):
        if prim.GetPath() not in self.shapes:
            self.shapes[prim.GetPath()] = Shape(prim, self.time)
        shape = self.shapes[prim.GetPath()]
        matrix = np.array(place) @ self.to_world
        if len(shape.indices) == 0:
            return
        positions = shape.points[shape.indices] @ matrix[:3, :3] + matrix[3, :3]
        first, second, third = shape.triangles()
        areas = np.cross(positions[second] - positions[first], positions[third] - positions[first]) / 2
        areas *= -1 if (np.linalg.det(matrix[:3, :3]) < 0) != shape.is_left_handed else 1
        face_areas = np.zeros((len(shape.counts), 3))
        np.add.at(face_areas, shape.faces[first], areas)

        records = np.full((len(positions), 13), np.nan)
        records[:, :3] = positions
        records[:, 12] = shape.needless_corners()
        if shape.normals is not None and abs(np.linalg.det(matrix[:3, :3])) > 0:
            normals = shape.normals @ np.linalg.inv(matrix[:3, :3]).T
            with np.errstate(invalid="ignore"):
                records[:, 3:6] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        if shape.uvs is not None:
            records[:, 9:11] = shape.uvs
        for index, look in enumerate(shape.looks):
            faces = (shape.face_looks == index) & (np.linalg.norm(face_areas, axis=1) > 0)
            if not faces.any():
                continue
            totals = self.materials.setdefault(look[0], [0, 0, 0, 0])
            totals[:] = totals + np.append(
                face_areas[faces].sum(axis=0), np.linalg.norm(face_areas[faces], axis=1).sum()
            )
            records[:, 6:9] = np.maximum(shape.colors(look, inherited), 0)
            records[:, 11] = list(self.materials).index(look[0])
            self.corners.append(records[faces[shape.faces]].astype("<f4"))

    def colors_of(self, prim, interpolations):
        """The arrays of a prim's primvars of three numbers."""
        found = {}
        for primvar in UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues():
            is_triple = primvar.GetTypeName().scalarType.type.typeName == "GfVec3f"
            if is_triple and primvar.GetInterpolation() in interpolations:
                values = np.array(primvar.ComputeFlattened(self.time) or []).reshape(-1, 3)
                found.update({primvar.GetPrimvarName(): values} if len(values) else {})
        return found

    def add_instances(self, prim, place, inherited):
        instancer = UsdGeom.PointInstancer(prim)
        prototypes = [
            prim.GetStage().GetPrimAtPath(path) for path in instancer.GetPrototypesRel().GetForwardedTargets()
        ]
        indices = instancer.GetProtoIndicesAttr().Get(self.time) or []
        transforms = instancer.ComputeInstanceTransformsAtTime(
            self.time, self.time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        mask = instancer.ComputeMaskAtTime(self.time) or [True] * len(indices)
        colors = self.colors_of(prim, ("vertex", "varying", "faceVarying", "uniform"))
        for number, (index, transform, is_shown) in enumerate(zip(indices, transforms, mask, strict=False)):
            if is_shown and prototypes[index]:
                own = {name: values[number] for name, values in colors.items() if number < len(values)}
                self.add_prim(prototypes[index], transform * place, "default", inherited | own)

    def add_prim(self, prim, place, purpose, inherited):
        imageable, xformable = UsdGeom.Imageable(prim), UsdGeom.Xformable(prim)
        if not prim.IsActive() or imageable and imageable.GetVisibilityAttr().Get(self.time) == "invisible":
            return
        if imageable and imageable.GetPurposeAttr().HasAuthoredValue():
            purpose = imageable.GetPurposeAttr().Get()
        if xformable:
            local = xformable.GetLocalTransformation(self.time)
            place = local if xformable.GetResetXformStack() else local * place
        inherited = inherited | {
            name: values[0] for name, values in self.colors_of(prim, ("constant",)).items()
        }

        is_drawn = purpose not in ("proxy", "guide")
        if prim.IsA(UsdGeom.PointInstancer):
            if is_drawn:
                self.add_instances(prim, place, inherited)
            return
        if is_drawn and prim.IsA(UsdGeom.Gprim):
            self.add_shape(prim, place, inherited)
        for child in prim.GetFilteredChildren(Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)):
            if child.GetSpecifier() == Sdf.SpecifierDef:
                self.add_prim(child, place, purpose, inherited)


def bake_skins(stage):
    """Instances cannot be baked, so they become plain prims first."""
    if any(prim.IsA(UsdSkel.Root) for prim in stage.Traverse(Usd.TraverseInstanceProxies())):
        stage.SetEditTarget(stage.GetSessionLayer())
        while instances := [prim for prim in stage.Traverse() if prim.IsInstance()]:
            for prim in instances:
                prim.SetInstanceable(False)
        UsdSkel.BakeSkinning(stage.Traverse())


def main():
    folder = Path(sys.argv[1])
    for number, (path, seconds) in enumerate(json.loads((folder / "jobs.json").read_text())):
        stage = Usd.Stage.Open(path)
        bake_skins(stage)
        unit = UsdGeom.GetStageMetersPerUnit(stage) if UsdGeom.StageHasAuthoredMetersPerUnit(stage) else 1
        axes = [(1, 0, 0), (0, 0, -1), (0, 1, 0)] if UsdGeom.GetStageUpAxis(stage) == "Z" else np.eye(3)
        to_world = np.eye(4)
        to_world[:3, :3] = np.array(axes) * unit
        frames = []
        for index, second in enumerate(seconds):
            drawing = Drawing(round(second * stage.GetTimeCodesPerSecond(), 6), to_world)
            drawing.add_prim(stage.GetPseudoRoot(), Gf.Matrix4d(1), "default", {})
            (folder / f"{number}.{index}").write_bytes(
                b"".join(records.tobytes() for records in drawing.corners)
            )
            frames.append(
                [[name, [float(total) for total in totals]] for name, totals in drawing.materials.items()]
            )
        print(json.dumps(frames))


main()
