"""Prints what the C++ OpenEXR library reads from a file, as JSON."""

import json
import sys

import OpenEXR

with OpenEXR.File(sys.argv[1], separate_channels=True) as image:
    windows = [
        [corner.tolist() for corner in image.header()[name]] for name in ("dataWindow", "displayWindow")
    ]
    channels = {name: channel.pixels.tolist() for name, channel in image.channels().items()}
    print(json.dumps({"parts": len(image.parts), "windows": windows, "channels": channels}))
