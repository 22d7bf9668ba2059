"""Makes a call past each limit, with little memory to spare, and prints what each one raised."""

import io
import json
import resource
import struct
import sys
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

import boxcull
from boxcull.formats.settings import read_settings
from boxcull.formats.tensors import read_outputs
from boxcull.media.images import image_shape, read_image

SPARE_BYTES = 300_000_000


def png_that_declares(side):
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "png")
    content = bytearray(file.getvalue())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


def npz_that_declares(size):
    with zipfile.ZipFile("large.npz", "w") as archive:
        archive.writestr("output.npy", b"\x93NUMPY")
        archive.infolist()[0].file_size = size
    return "large.npz"


def saved(name, text):
    Path(name).write_text(text)
    return name


def calls():
    box = np.float32([0, 0, 1, 1])
    endless, many = np.broadcast_to(box, (2**29, 4)), np.tile(box, (70_000, 1))
    found = boxcull.Detections(many, many[:, 2])
    photo, deep, side = np.zeros((8, 8, 3), np.uint8), "[" * 200_000 + "]" * 200_000, 100_000
    square = [0, 0, side, 0, side, side, 0, side]
    return {
        "BOXES nms": lambda: boxcull.nms(endless, endless[:, 2]),
        "BOXES soft_nms": lambda: boxcull.soft_nms(endless, endless[:, 2]),
        "BOXES iou": lambda: boxcull.iou(endless, box),
        "BOXES Detections": lambda: boxcull.Detections(endless, endless[:, 2]),
        "PAIRS iou": lambda: boxcull.iou(many, many),
        "PAIRS pairwise_overlap": lambda: boxcull.pairwise_overlap(found, found),
        "IMAGE_PIXELS just past": lambda: read_image(png_that_declares(32_000)),
        "IMAGE_PIXELS far past": lambda: boxcull.preprocess(png_that_declares(2_000_000)),
        "IMAGE_PIXELS shape": lambda: image_shape(png_that_declares(100_000)),
        "SIDE rle": lambda: boxcull.Masks.from_rle([{"size": [2**40, 2**40], "counts": "0"}]),
        "SIDE Transform": lambda: boxcull.Transform.letterbox((10**30, 5), 640),
        "MASK_PIXELS rle": lambda: boxcull.Masks.from_rle(
            [{"size": [side, side], "counts": [0, side * side]}]
        ),
        "MASK_PIXELS polygon": lambda: boxcull.Masks.from_polygons([[square]], side),
        "INPUT_PIXELS preprocess": lambda: boxcull.preprocess(photo, 64_000),
        "TILES tile_windows": lambda: boxcull.tile_windows(10**9, 2, 0),
        "ARCHIVE_BYTES npz": lambda: read_outputs(npz_that_declares(10**10)),
        "JSON_DEPTH json": lambda: boxcull.read_detections(saved("deep.json", deep)),
        "JSON_DEPTH jsonl": lambda: boxcull.read_detections(saved("deep.jsonl", deep)),
        "toml": lambda: read_settings(saved("deep.toml", f"classes = {deep}")),
    }


if __name__ == "__main__":
    planned, outcomes = calls(), {}
    for name in boxcull.__all__:
        getattr(boxcull, name)
    warnings.simplefilter("error")
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_BYTES, used + SPARE_BYTES))
    for name, call in planned.items():
        try:
            outcomes[name] = f"returned {type(call())}"
        except Exception as error:
            outcomes[name] = f"{type(error).__name__}: {error}"
    json.dump(outcomes, sys.stdout)
