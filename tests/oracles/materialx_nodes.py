"""Has MaterialX write a material for each node of its standard library, and evaluates each with MaterialX's own GLSL.

Usage: materialx_nodes.py FOLDER. It writes nodes.mtlx and the image that this reads, and prints each material's name,
its node and what it emits at the middle of each pixel of a card, from the top left. The card reaches from -0.5 to 0.5
and has UVs from 0 to 1.
"""

import json
import os
import random
import re
import sys
from pathlib import Path

import MaterialX as mx
import moderngl
import numpy as np
import OpenImageIO as oiio
from MaterialX import PyMaterialXGenGlsl, PyMaterialXGenShader

SIDE = 16
# OpenGL draws this many pixels across each of those, so that its derivatives are narrow.
FINE = 21
# A value is emitted as this much of itself, over a half, so that it may be negative.
SCALE = 1 / 64
SIZES = {"float": 1, "vector2": 2, "vector3": 3, "color3": 3, "vector4": 4, "color4": 4}
# The type of the rows of each type of matrix.
ROWS = {"matrix33": "vector3", "matrix44": "vector4"}
RESULTS = [*SIZES, *ROWS, "integer", "boolean"]
# Nodes whose inputs take either sign. All others' are from 0.1 to 0.9.
SIGNED = [
    "absval",
    "sign",
    "floor",
    "ceil",
    "round",
    "fract",
    "modulo",
    "safepower",
    "trianglewave",
    "atan2",
    "sin",
    "cos",
    "switch",
]
# The ranges of inputs that need their own.
RANGES = {
    "position": (-3, 3),
    "which": (0, 3.9),
    "rotate": (0, 300),
    "inlow": (-0.5, 0.2),
    "inhigh": (0.7, 1.5),
    "low": (0, 0.3),
    "high": (0.6, 1),
    "outmin": (0, 0.3),
    "outmax": (0.6, 1),
    "outlow": (0, 0.3),
    "outhigh": (0.6, 1),
    "min": (0, 0.3),
    "max": (0.6, 1),
    "realworldimagesize": (1, 2),
    "scalerange": (0.8, 1.5),
}
# The shading language leaves sampling to its host, and has no camera or time here.
UNTESTED_INPUTS = ["filtertype", "uaddressmode", "vaddressmode", "frameendaction", "frameoffset", "space"]
UNTESTED_NODES = [
    "frame",
    "time",
    "blur",
    "geompropvalue",
    "transformpoint",
    "transformvector",
    "transformnormal",
]

folder = Path(sys.argv[1])
library = mx.createDocument()
mx.loadLibraries(mx.getDefaultDataLibraryFolders(), mx.getDefaultDataSearchPath(), library)
chance = random.Random(1)


class Graph:
    def __init__(self, name):
        # MaterialX is slow in a large document, so each graph starts in one of its own.
        self.document = mx.createDocument()
        self.document.setDataLibrary(library)
        self.graph = self.document.addNodeGraph(f"NG_{name}")
        self.uv = self.node("texcoord", "vector2")

    def node(self, category, kind, **inputs):
        node = self.graph.addNode(category, "", kind)
        for name, value in inputs.items():
            self.feed(node, name.rstrip("_"), value)
        return node

    @staticmethod
    def feed(node, name, value):
        if isinstance(value, mx.Node):
            node.addInput(name, value.getType()).setConnectedNode(value)
        else:
            kind, numbers = value
            node.addInput(name, kind).setValueString(", ".join(map(str, np.ravel(numbers))))

    def varying(self, kind, low, high):
        """A value whose components each rise or fall evenly over the card."""
        parts = []
        for _ in range(SIZES[kind]):
            slopes = np.array([chance.uniform(-0.5, 0.5) for _ in "uv"]) * (high - low)
            rise = self.node("dotproduct", "float", in1=self.uv, in2=("vector2", slopes))
            parts.append(self.node("add", "float", in1=rise, in2=("float", (low + high - slopes.sum()) / 2)))
        inputs = {f"in{number + 1}": part for number, part in enumerate(parts)}
        return parts[0] if len(parts) == 1 else self.node(f"combine{len(parts)}", kind, **inputs)

    def matrix(self, kind, is_fixed):
        """One that is far from singular."""
        size = SIZES[ROWS[kind]]
        rows = 2 * np.identity(size) + [[chance.uniform(-0.4, 0.4) for _ in range(size)] for _ in range(size)]
        if is_fixed:
            return kind, rows
        inputs = {
            f"in{number + 1}": self.node(
                "add", ROWS[kind], in1=self.varying(ROWS[kind], -0.2, 0.2), in2=(ROWS[kind], row)
            )
            for number, row in enumerate(rows)
        }
        return self.node("creatematrix", kind, **inputs)

    def drive(self, node, port, is_fixed):
        name, kind, category = port.getName(), port.getType(), node.getCategory()
        low, high = RANGES.get(name, (-3, 3) if category in SIGNED else (0.1, 0.9))
        if name == "texcoord" and re.search(
            "noise|fractal|circle|cloverleaf|hexagon|grid|crosshatch", category
        ):
            low, high = -3, 3
        if name in UNTESTED_INPUTS or (name == "index" and category != "extract"):
            return
        if kind == "filename":
            node.addInput(name, kind).setValueString("noise.png")
            node.getInput(name).setColorSpace("none")
        elif kind == "boolean":
            self.feed(node, name, (kind, chance.choice(["true", "false"])))
        elif kind == "integer":
            choices = port.getAttribute("enumvalues").split(",")
            some = [0, 1] if name == "index" else [1, 2, 3]
            self.feed(node, name, (kind, chance.choice(choices if choices[0] else some)))
        elif kind in ROWS:
            self.feed(node, name, self.matrix(kind, is_fixed or name not in ["in", "in1", "mat"]))
        elif name.startswith("interval"):
            self.feed(node, name, (kind, int(name.removeprefix("interval")) * 0.19 - 0.1))
        # A unified noise turns by 90,000 degrees for each unit of jitter.
        elif name == "jitter" and category.startswith("unified"):
            self.feed(node, name, (kind, 1.000244))
        # The shading language blurs a split, and one whose centre keeps up with the point is blurred all over.
        elif kind in SIZES and (is_fixed or (name == "center" and category.startswith("split"))):
            # The generator prefers an input's default geometry to its value, but not to a node.
            value = (kind, [chance.uniform(low, high) for _ in range(SIZES[kind])])
            self.feed(node, name, self.node("dot", kind, in_=value) if port.getDefaultGeomProp() else value)
        elif kind in SIZES:
            self.feed(node, name, self.varying(kind, low, high))

    def emit(self, node, port):
        """Outputs that show all of a result's components."""
        kind = port.getType()
        if kind in ROWS:
            kind = ROWS[kind]
            node = self.node(
                "transformmatrix", kind, in_=(kind, [0.9, -0.5, 0.3, 0.7][: SIZES[kind]]), mat=node
            )
        value = self.node("dot", kind, in_=node)
        value.getInput("in").setType(kind)
        if node.getType() == "multioutput":
            value.getInput("in").setOutputString(port.getName())
        shown = [value]
        if SIZES.get(kind) == 4:
            shown.append(self.node("extract", "float", in_=value, index=("integer", 3)))
        for part in shown:
            color = part if part.getType() == "color3" else self.node("convert", "color3", in_=part)
            scaled = self.node("multiply", "color3", in1=color, in2=("float", SCALE))
            output = self.graph.addOutput("", "color3")
            output.setConnectedNode(self.node("add", "color3", in1=scaled, in2=("float", 0.5)))
            yield output


def outputs_of(definition, style, number):
    """In the style `default`, only the first input and any file are given. In `fixed`, none varies."""
    graph = Graph(f"{definition.getName()}_{style}_{number}")
    ports = definition.getActiveOutputs()
    node = graph.node(definition.getNodeString(), ports[0].getType() if len(ports) == 1 else "multioutput")
    for place, port in enumerate(definition.getActiveInputs()):
        is_needed = port.getType() == "filename" or (place == 0 and definition.getNodeGroup() != "geometric")
        if style != "default" or is_needed:
            is_frame = port.getName() in ["normal", "tangent", "bitangent"] and "map" in node.getCategory()
            if not is_frame:
                graph.drive(node, port, style == "fixed" or port.getIsUniform())
    if node.getNodeDef().getName() != definition.getName():
        node.setNodeDefString(definition.getName())
    return graph, [output for port in ports for output in graph.emit(node, port)]


def cases():
    seen = set()
    for definition in library.getNodeDefs():
        category = definition.getNodeString()
        kinds = [port.getType() for port in definition.getActiveOutputs()]
        if (
            "stdlib" not in definition.getSourceUri()
            or category in UNTESTED_NODES
            or not set(kinds) <= set(RESULTS)
        ):
            continue
        # A variant that takes a number for a vector, or for a condition, adds little to the first of its kind.
        variant = (category, re.search("(FA|I|B)?$", definition.getName()).group(), kinds[0] in ROWS)
        if variant[1] and variant in seen:
            continue
        has_choices = any(
            port.getAttribute("enumvalues") or port.getName() == "staggered"
            for port in definition.getActiveInputs()
        )
        styles = ["varying"] * (8 if has_choices and "image" not in category else 1)
        styles += ["default", "fixed"] if variant not in seen else []
        seen.add(variant)
        for number, style in enumerate(styles):
            yield category, *outputs_of(definition, style, number)


class Shading:
    def __init__(self):
        # Each program draws just once, so Mesa need not optimise it.
        os.environ["GALLIVM_PERF"] = "nopt"
        self.gl = moderngl.create_standalone_context(backend="egl", require=400)
        self.target = self.gl.framebuffer(self.gl.renderbuffer((SIDE * FINE,) * 2, dtype="f4"))
        self.target.use()
        self.generator = PyMaterialXGenGlsl.GlslShaderGenerator.create()
        self.context = PyMaterialXGenShader.GenContext(self.generator)
        self.context.registerSourceCodeSearchPath(mx.getDefaultDataSearchPath())
        options = self.context.getOptions()
        options.shaderInterfaceType = PyMaterialXGenShader.ShaderInterfaceType.SHADER_INTERFACE_REDUCED

        texels = np.random.default_rng(1).integers(40, 256, (4, 4, 4), dtype=np.uint8)
        texels[..., 2] |= 192
        texels[..., 3] = 255
        oiio.ImageBuf(texels).write(str(folder / "noise.png"))
        self.gl.texture((4, 4), 4, (texels[::-1] / 255).astype("f4").tobytes(), dtype="f4").use()

        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
        attributes = {
            "i_position": np.c_[corners - 0.5, [0] * 4],
            "i_texcoord_0": corners,
            "i_normal": [[0, 0, 1]] * 4,
            "i_tangent": [[1, 0, 0]] * 4,
            "i_color_0": [[0, 0, 0, 1]] * 4,
        }
        self.attributes = {name: np.array(values, "f4") for name, values in attributes.items()}

    def evaluate(self, output):
        shader = self.generator.generate("case", output, self.context)
        # The generator writes one node's file into the code, where it should name a sampler.
        pixel = shader.getSourceCode("pixel").replace("noise.png", "image")
        pixel = pixel.replace("void main", "uniform sampler2D image;\nvoid main")
        # A hexagon's inside is the root of a negative number, which OSL defines as zero, and GLSL not at all.
        pixel = pixel.replace("\n", "\n#define sqrt(x) sqrt(max(x, 0.0))\n", 1)
        program = self.gl.program(shader.getSourceCode("vertex"), pixel)
        program["u_viewProjectionMatrix"].write(np.diag([2, 2, 1, 1]).astype("f4").tobytes())
        lists = []
        for name in self.attributes.keys() & set(program):
            size = program[name].dimension
            values = np.c_[self.attributes[name], np.zeros((4, 2), "f4")][:, :size]
            lists.append((self.gl.buffer(values.tobytes()), f"{size}f", name))
        self.gl.vertex_array(program, lists).render(moderngl.TRIANGLE_STRIP)
        program.release()
        pixels = np.frombuffer(self.target.read(components=3, dtype="f4"), "f4").reshape(SIDE * FINE, -1, 3)
        return pixels[::-1][FINE // 2 :: FINE, FINE // 2 :: FINE].reshape(-1, 3).tolist()


shading = Shading()
results = []
document = mx.createDocument()
for category, graph, outputs in cases():
    for output in outputs:
        name = f"M{len(results)}"
        case = {"material": name, "node": category, "graph": graph.graph.getName()}
        results.append(case | {"pixels": shading.evaluate(output)})
        surface = graph.document.addNode("surface_unlit", f"S{name}", "surfaceshader")
        surface.addInput("emission_color", "color3").setConnectedOutput(output)
        graph.document.addMaterialNode(name, surface)
    document.copyContentFrom(graph.document)
mx.writeToXmlFile(document, str(folder / "nodes.mtlx"))
print(json.dumps({"side": SIDE, "scale": SCALE, "cases": results}).replace("NaN", "null"))
