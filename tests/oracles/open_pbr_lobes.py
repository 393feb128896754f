"""Prints what OpenPBR's lobes are by other means: MaterialX's own GLSL, and a spectrum of Airy's sum for a film."""

import itertools
import json
import re
from pathlib import Path

import MaterialX as mx
import mitsuba as mi
import moderngl
import numpy as np

mi.set_variant("scalar_rgb")
COLOR, EDGE = [0.8, 0.4, 0.1], [0.3, 0.9, 0.6]
LIBRARY = mx.getDefaultDataSearchPath().find("libraries").asString()
gl = moderngl.create_standalone_context(backend="egl", require=400)


def source(path):
    """A file of the library, with what a generator would fill in."""
    text = Path(f"{LIBRARY}/{path}.glsl").read_text()
    text = re.sub("#include.*", "", text).replace("$texSamplerSignature", "sampler2D image")
    return re.sub(r"\$\w+", "table", text).replace("AIRY_FRESNEL_ITERATIONS", "2")


PRELUDE = "#version 400\n#define fwidth(x) (x)\nuniform sampler2D table;\n" + source(
    "stdlib/genglsl/lib/mx_math"
)
for part in ["", "_diffuse", "_sheen", "_specular"]:
    PRELUDE += source(f"pbrlib/genglsl/lib/mx_microfacet{part}")


def glsl(expression, **vectors):
    names = "".join(f"vec3 {name} = vec3{tuple(map(float, value))};" for name, value in vectors.items())
    main = f"out vec3 result; void main() {{ vec3 N = vec3(0, 0, 1); {names} result = {expression}; }}"
    program = gl.program(PRELUDE + main, varyings=["result"])
    result = gl.buffer(reserve=12)
    gl.simple_framebuffer((1, 1)).use()
    gl.vertex_array(program, []).transform(result, vertices=1)
    return np.frombuffer(result.read(), "f4").tolist()


def direction(cosine, turn):
    sine = np.sqrt(1 - cosine**2)
    return [sine * np.cos(turn), sine * np.sin(turn), cosine]


def film_reflectance(cosine, thickness, film_ior, ior):
    """In Rec.709, where a flat spectrum is white."""
    wavelengths = np.arange(360.0, 830.0)
    inside, below = (np.sqrt(index**2 - 1 + cosine**2) for index in (film_ior, ior))
    phase = np.exp(2j * np.pi * 2 * thickness * 1000 * inside / wavelengths)
    spectrum = 0
    for air, film, base in [(cosine, inside, below), (cosine, inside / film_ior**2, below / ior**2)]:
        top, bottom = (air - film) / (air + film), (film - base) / (film + base)
        spectrum += abs((top + bottom * phase) / (1 + top * bottom * phase)) ** 2 / 2
    responses = np.array([mi.xyz_to_srgb(mi.cie1931_xyz(wavelength)) for wavelength in wavelengths])
    return np.clip(spectrum @ responses / responses.sum(0), 0, 1).tolist()


pairs = []
for out, into, roughness in [(0.9, 0.5, 0.3), (0.3, 0.8, 1.0), (0.15, 0.2, 0.6), (0.6, 0.35, 0.1)]:
    for turn in [0.4, 2.9]:
        vectors = {"V": direction(out, 0.1), "L": direction(into, turn), "C": COLOR}
        diffuse = f"mx_oren_nayar_compensated_diffuse(V.z, L.z, dot(L, V), {roughness}, C) * L.z / M_PI"
        albedo = f"mx_zeltner_sheen_dir_albedo(V.z, {roughness})"
        fuzz = f"C * {albedo} * mx_zeltner_sheen_brdf(L, V, N, V.z, {roughness})"
        found = {"diffuse": glsl(diffuse, **vectors), "fuzz": glsl(fuzz, **vectors)}
        pairs.append(found | {"out": vectors["V"], "in": vectors["L"], "roughness": roughness})

metal = "mx_fresnel_hoffman_schlick({}, mx_init_fresnel_schlick(C, E, vec3(1), 5.0, 0.0, 1.0))"
metals = [
    {"cosine": c, "reflectance": glsl(metal.format(c), C=COLOR, E=EDGE)} for c in [1.0, 0.5, 0.143, 0.05]
]

films = [
    {"case": case, "reflectance": film_reflectance(*case)}
    for case in itertools.product([1.0, 0.6, 0.15], [0.05, 0.3, 0.55, 1.2], [1.33, 2.2], [1.001, 1.6, 2.5])
]
print(json.dumps({"color": COLOR, "edge": EDGE, "pairs": pairs, "metals": metals, "films": films}))
