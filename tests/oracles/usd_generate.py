"""Usage: usd_generate.py FOLDER FIRST_SEED COUNT

Writes seeded stages that mix every composition arc and every kind of value, and lists them in FOLDER/stages.txt.
OpenUSD saves each layer, as text or as a crate. A stage that OpenUSD finds fault with is not listed.
"""

import multiprocessing
import random
import resource
import sys
from pathlib import Path

from pxr import Sdf, Usd, Work

# Every stack has opinions on the same classes.
CLASSES = ["K", "L"]
CHILDREN = ["a", "b"]
STACKS = 3
LAST_CODE = 12
LIST_EDITS = ["", "prepend ", "prepend ", "append ", "append ", "delete "]


def models(stack):
    return [f"A{stack}", f"B{stack}"]


class Generator:
    """One stage. An arc leads only to a later stack or a later root prim, so cycles are rare."""

    def __init__(self, folder, seed):
        self.folder = folder
        self.rng = random.Random(seed)
        self.stack_files = [f"stack{index}.{self.extension()}" for index in range(STACKS)]
        self.clip_sets = 0
        # Edits and samples of points are kept apart, since OpenUSD makes NaN of an edit over a single sample.
        self.edits_points = self.chance(0.2)
        # So are instances, and relocates or classes below a root, since OpenUSD's prototype then depends on which instance it picks.
        self.has_instances = self.chance(0.6)
        # Each stage favours some arcs, so that others do not always hide them.
        kinds = ["references", "payload", "internal", "inherits", "specializes", "variants", "clips"]
        self.odds = {kind: self.rng.choice([0, 0.05, 0.2]) for kind in kinds}
        self.odds["references"] += 0.1

    def chance(self, odds):
        return self.rng.random() < odds

    def extension(self):
        return self.rng.choice(["usda", "usdc"])

    def save(self, name, text):
        layer = Sdf.Layer.CreateAnonymous(".usda")
        layer.ImportFromString(f"#usda 1.0\n{text}")
        layer.Export(str(self.folder / name))

    def number(self):
        return self.rng.randrange(-40, 41) / 8

    def vector(self):
        return f"({self.number()}, {self.number()}, {self.number()})"

    def color(self):
        return "[({}, {}, {})]".format(*(self.rng.randrange(9) / 8 for _ in range(3)))

    def triangle(self):
        return f"[{self.vector()}, {self.vector()}, {self.vector()}]"

    def offset(self):
        if self.chance(0.6):
            return ""
        return f" (offset = {self.rng.choice([-4, -1, 1, 2, 3])}; scale = {self.rng.choice([0.5, 1, 1, 2])})"

    def codes(self):
        return sorted(
            code / 2 for code in self.rng.sample(range(-4, 2 * LAST_CODE + 4), self.rng.randint(1, 4))
        )

    def samples(self, value, blocks=0.1):
        pairs = [f"{code}: {'None' if self.chance(blocks) else value()}" for code in self.codes()]
        return "{" + ", ".join(pairs) + "}"

    def spline(self):
        is_hermite = self.chance(0.3)
        modes = [
            "held",
            "linear",
            "none",
            f"sloped({self.number()})",
            "loop repeat",
            "loop reset",
            "loop oscillate",
        ]
        parts = ["hermite" if is_hermite else "bezier"]
        parts += [f"{end}: {self.rng.choice(modes)}" for end in ("pre", "post") if self.chance(0.5)]

        def tangent():
            width = "" if is_hermite else f"{self.rng.randint(0, 8) / 4}, "
            return f"({width}{self.number()})"

        codes = self.codes()
        blocks = ["none"]
        # OpenUSD's inner loops have no steady rules for blocks, or for the slope beyond a lone knot.
        if len(codes) > 1 and "none" not in "".join(parts) and self.chance(0.3):
            parts.append(f"loop: ({codes[0]}, {codes[-1] + 2}, 1, 2, {self.number()})")
            blocks = []
        for code in codes:
            value = f"{self.number()} & {self.number()}" if self.chance(0.2) else self.number()
            after = self.rng.choice(["held", "linear", f"curve {tangent()}", f"curve {tangent()}", *blocks])
            parts.append(f"{code}: {value}; pre {tangent()}; post {after}")
        return "{" + ", ".join(parts) + "}"

    def points_edit(self):
        steps = [f"write {self.vector()} to [{self.rng.randrange(-3, 4)}]", f"append {self.vector()}"]
        steps += [f"prepend {self.vector()}", "insert [0] at [2]", f"minsize 4 fill {self.vector()}"]
        return "edit [minsize 3; " + "; ".join(self.rng.sample(steps, 2)) + "]"

    def opinions(self, declaration, value, blocks=0.1):
        """A default, samples, both or neither."""
        lines = []
        if self.chance(0.3):
            block = self.rng.choice(["None", "AnimationBlock"])
            lines.append(f"{declaration} = {block if self.chance(2 * blocks) else value()}")
        if self.chance(0.2):
            lines.append(f"{declaration}.timeSamples = {self.samples(value, blocks)}")
        return lines

    def properties(self, root):
        lines = self.opinions("double3 xformOp:translate", self.vector)
        if self.chance(0.15):
            lines.append(f"double xformOp:rotateZ.spline = {self.spline()}")
        else:
            lines += self.opinions("double xformOp:rotateZ", lambda: 8 * self.number())
        if self.chance(0.5):
            lines += ["double3 xformOp:translate", "double xformOp:rotateZ"]
            lines.append('uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ"]')
        if self.chance(0.2):
            lines += self.opinions(
                "token visibility", lambda: self.rng.choice(['"inherited"', '"invisible"'])
            )
        if self.chance(0.5):
            lines += self.opinions("color3f[] primvars:displayColor", self.color, blocks=0)
        if self.chance(0.03):
            lines.append(f'uniform token purpose = "{self.rng.choice(["render", "proxy", "default"])}"')
        # OpenUSD's parser takes the `prepend` of an array edit for that of the next relationship.
        if self.chance(0.15) and not self.edits_points:
            lines.append(f"{self.rng.choice(LIST_EDITS)}rel related = <{self.prim_path([root])}>")
        return lines

    def mesh(self, root):
        lines = self.properties(root)
        if self.chance(0.7):
            lines += ["int[] faceVertexCounts = [3]", "int[] faceVertexIndices = [0, 1, 2]"]
        if self.chance(0.5):
            lines.append(f"point3f[] points = {self.triangle()}")
        elif self.edits_points:
            lines.append(f"point3f[] points = {self.points_edit()}")
        else:
            lines += self.opinions("point3f[] points", self.triangle)
        return [f'{self.rng.choice(["def", "def", "over"])} Mesh "mesh" {{', *lines, "}"]

    def prim_path(self, roots):
        names = [self.rng.choice(roots), *self.rng.choices(CHILDREN, k=self.rng.choice([0, 0, 1, 1, 2]))]
        return "/" + "/".join(names)

    def clips(self):
        self.clip_sets += 1
        names = [f"clip{self.clip_sets}.{index}.usd" for index in range(3)]
        # OpenUSD's values jump back where it bridges clips that no other follows, or that have an active offset.
        bridges = self.chance(0.3)
        for name in names:
            moves = f"double3 xformOp:translate.timeSamples = {self.samples(self.vector)}"
            deforms = f"point3f[] points.timeSamples = {self.samples(self.triangle)}"
            odds = 1 if bridges and name == names[-1] else 0.8
            moves = moves if self.chance(odds) else ""
            deforms = deforms if self.chance(odds) and not self.edits_points else ""
            self.save(name, f'over "Clip" {{\n{moves}\nover "mesh" {{\n{deforms}\n}}\n}}')

        keys = ['string primPath = "/Clip"', f"bool interpolateMissingClipValues = {int(bridges)}"]
        if self.chance(0.3) and not self.edits_points:
            default = f" = {self.vector()}" if self.chance(0.5) else ""
            declared = f'double3 xformOp:translate{default}\nover "mesh" {{\npoint3f[] points\n}}'
            self.save(f"manifest{self.clip_sets}.usda", f'over "Clip" {{\n{declared}\n}}')
            keys.append(f"asset manifestAssetPath = @manifest{self.clip_sets}.usda@")
        if self.chance(0.25):
            keys.append(f'string templateAssetPath = "clip{self.clip_sets}.#.usd"')
            keys += [
                "double templateStartTime = 0",
                "double templateEndTime = 2",
                "double templateStride = 1",
            ]
            keys += ["double templateActiveOffset = 0.5"] * (self.chance(0.3) and not bridges)
        else:
            keys.append("asset[] assetPaths = [" + ", ".join(f"@{name}@" for name in names) + "]")
            active = [(code, self.rng.randrange(3)) for code in self.codes()] + [(20, 2)] * bridges
            keys.append(f"double2[] active = {active}")
            codes = self.codes()
            codes += self.rng.sample(codes[1:], len(codes) > 1 and self.chance(0.4))
            times = [(code, self.rng.randrange(LAST_CODE)) for code in sorted(codes)]
            keys += [f"double2[] times = {times}"] * self.chance(0.7)
        return ["clips = {", f"dictionary {self.rng.choice(['default', 'other'])} = {{", *keys, "}", "}"]

    def arcs(self, stack, path):
        roots = models(stack) + CLASSES
        later_roots = roots[roots.index(path[0]) + 1 :]
        lines = []
        for key in ("references", "payload"):
            targets = []
            while stack + 1 < STACKS and path[0] not in CLASSES and self.chance(self.odds[key]):
                other = self.rng.randrange(stack + 1, STACKS)
                prim = f"<{self.prim_path(models(other))}>" if self.chance(0.6) else ""
                targets.append(f"@{self.stack_files[other]}@{prim}{self.offset()}")
            if later_roots and self.chance(self.odds["internal"]):
                targets.append(f"<{self.prim_path(later_roots)}>{self.offset()}")
            if targets:
                lines.append(f"{self.rng.choice(LIST_EDITS)}{key} = [{', '.join(dict.fromkeys(targets))}]")
        for key in ("inherits", "specializes"):
            classes = [self.prim_path(later_roots)] if later_roots else []
            if self.has_instances:
                classes = [f"/{root}" for root in later_roots if root in CLASSES]
            elif path[-1] == CHILDREN[0]:
                classes.append("/" + "/".join([*path[:-1], CHILDREN[1]]))
            if classes and self.chance(self.odds[key]):
                lines.append(f"{self.rng.choice(LIST_EDITS)}{key} = <{self.rng.choice(classes)}>")
        return lines

    def body(self, stack, path, may_have_variants=True):
        """The metadata and the contents of a prim or a variant."""
        metadata = self.arcs(stack, path)
        if self.has_instances and self.chance(0.4 if metadata else 0.05):
            metadata.append(f"instanceable = {str(self.chance(0.9)).lower()}")
        if self.chance(0.03):
            metadata.append(f"active = {str(self.chance(0.4)).lower()}")
        if self.chance(0.1):
            metadata.append('kind = "component"')
        if self.chance(self.odds["clips"] / 3):
            metadata += self.clips()
        if self.chance(2 * self.odds["variants"]):
            selections = [f'string {name} = "{self.rng.choice("xy")}"' for name in "vw" if self.chance(0.7)]
            metadata += ["variants = {", *selections, "}"]

        contents = self.properties(path[0])
        if self.chance(0.5):
            contents += self.mesh(path[0])
        for name in CHILDREN:
            if len(path) < 3 and self.chance(0.6 if may_have_variants else 0.3):
                contents += self.prim(stack, [*path, name])
        if self.chance(0.05):
            contents.append('reorder nameChildren = ["b", "mesh"]')
        if may_have_variants and self.chance(self.odds["variants"]):
            name = self.rng.choice("vw")
            metadata.append(f'prepend variantSets = "{name}"')
            contents.append(f'variantSet "{name}" = {{')
            for variant in "xy":
                inner = self.body(stack, path, may_have_variants=self.chance(0.2))
                contents += [f'"{variant}" {inner[0]}', *inner[1:]]
            contents.append("}")
        return ["(", *metadata, ") {", *contents, "}"]

    def prim(self, stack, path):
        specifier = self.rng.choice(["def Xform"] * 7 + ["def Scope", "def", "over", "over", "class"])
        return [f'{specifier} "{path[-1]}"', *self.body(stack, path)]

    def layer(self, stack, name, depth):
        metadata = [f'defaultPrim = "A{stack}"', "startTimeCode = 0", f"endTimeCode = {LAST_CODE}"]
        if self.chance(0.2):
            metadata.append(f"timeCodesPerSecond = {self.rng.choice([12, 48])}")
        if stack + 1 < STACKS and not self.has_instances and self.chance(0.25):
            target = self.rng.choice([f"/A{stack}/moved", f"/A{stack}/b/moved", f"/B{stack}/moved"])
            metadata.append(
                f"relocates = {{ </A{stack}/a/{self.rng.choice([*CHILDREN, 'mesh'])}>: <{target}> }}"
            )
        sublayers = [f"{Path(name).stem}_{index}.{self.extension()}" for index in range(2)]
        sublayers = [sublayer for sublayer in sublayers if self.chance(0.4 - 0.15 * depth)]
        for sublayer in sublayers:
            self.layer(stack, sublayer, depth + 1)
        metadata.append("subLayers = [" + ", ".join(f"@{name}@{self.offset()}" for name in sublayers) + "]")
        roots = [root for root in models(stack) + CLASSES if depth == 0 or self.chance(0.4)]
        prims = [line for root in roots for line in self.prim(stack, [root])]
        self.save(name, "\n".join(["(", *metadata, ")", *prims, ""]))

    def write(self):
        for stack, name in enumerate(self.stack_files):
            self.layer(stack, name, 0)
        return self.folder / self.stack_files[0]


def check(path):
    """Exits with 0 if OpenUSD finds no fault that matters. It never ends on a few stages, so its time is limited."""
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
    errors = Usd.Stage.Open(str(path)).GetCompositionErrors()
    harmless = ("ErrorUnresolvedPrimPath", "ErrorOpinionAtRelocationSource")
    sys.exit(any(type(error).__name__ not in harmless for error in errors))


def is_valid(path):
    process = multiprocessing.get_context("fork").Process(target=check, args=[path])
    process.start()
    process.join()
    return process.exitcode == 0


def main():
    folder, first_seed, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    # A process with threads cannot be forked.
    Work.SetConcurrencyLimit(1)
    listed = []
    for seed in range(first_seed, first_seed + count):
        (folder / str(seed)).mkdir()
        path = Generator(folder / str(seed), seed).write()
        if is_valid(path):
            listed.append(f"{path.relative_to(folder)}\n")
    (folder / "stages.txt").write_text("".join(listed))


main()
