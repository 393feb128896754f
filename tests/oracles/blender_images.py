"""Saves one noisy picture into a folder, in each format and each kind of compression that Tetrace reads."""

import random
import sys
from pathlib import Path

import bpy

SIDE = 18
FILES = {
    "a.jpg": {"file_format": "JPEG"},
    "a.png": {"file_format": "PNG"},
    "lossy.webp": {"file_format": "WEBP", "quality": 80},
    "alpha.webp": {"file_format": "WEBP", "quality": 80, "color_mode": "RGBA"},
    "lossless.webp": {"file_format": "WEBP", "quality": 100},
    "runs.tga": {"file_format": "TARGA"},
    "raw.tga": {"file_format": "TARGA_RAW"},
    "a.bmp": {"file_format": "BMP"},
    "a.hdr": {"file_format": "HDR"},
    "zip.exr": {"file_format": "OPEN_EXR", "exr_codec": "ZIP", "color_depth": "16"},
    "piz.exr": {"file_format": "OPEN_EXR", "exr_codec": "PIZ", "color_depth": "16"},
}

rng = random.Random(1)
image = bpy.data.images.new("noise", SIDE, SIDE, alpha=True)
image.pixels = [rng.random() for _ in range(4 * SIDE * SIDE)]
for name, settings in FILES.items():
    for key, value in settings.items():
        setattr(bpy.context.scene.render.image_settings, key, value)
    image.save_render(str(Path(sys.argv[1]) / name))
