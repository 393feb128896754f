"""Prints what the C++ OpenEXR library reads from a file, as JSON."""

import json
import sys

import OpenEXR


def plain(value):
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)


with OpenEXR.File(sys.argv[1], separate_channels=True) as image:
    channels = {name: channel.pixels for name, channel in image.channels().items()}
    types = {name: str(pixels.dtype) for name, pixels in channels.items()}
    header = {name: value for name, value in image.header().items() if name != "channels"}
    found = {"parts": len(image.parts), "header": header, "types": types, "channels": channels}
    print(json.dumps(found, default=plain))
