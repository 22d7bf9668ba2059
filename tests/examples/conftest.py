import json
import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import ExifTags, Image, ImageOps

from boxcull.cli import main

COFFEE = Path(__file__).parents[2] / "examples" / "coffee.png"
HOSTILE = '<img src=x onerror="document.title=1"> &amp; \x1b[2J 猫'


def tiny_model(keypoints=0):
    """A YOLOv8 head with overlapping boxes, each scored by the colour of the cell under it."""
    cells = np.mgrid[4:64:8, 4:64:8].reshape(2, 64)[::-1]
    cells = np.hstack([cells, np.zeros((2, 20))])  # The coarser strides' anchors score nothing.
    points = [
        cells + at if part else np.ones((1, 84)) for at in range(keypoints) for part in (1, 0)
    ]
    fixed = np.vstack([cells, np.full((2, 84), 27), np.zeros((3, 84)), *points])
    channels = len(fixed)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        tiny (float[1, 3, 64, 64] images) => (float[1, {channels}, 84] output)
        <float[{channels}, 84] fixed = {{{", ".join(map(str, fixed.ravel()))}}},
         int64[3] flat = {{1, 3, 64}}, int64[6] pads = {{0, 4, 0, 0, {3 * keypoints}, 20}}>
        {{
            colours = AveragePool <kernel_shape = [8, 8], strides = [8, 8]> (images)
            scores = Reshape(colours, flat)
            padded = Pad(scores, pads)
            output = Add(padded, fixed)
        }}""")
    metadata = {"names": repr({0: HOSTILE, 1: "green", 2: "blue"}), "task": "detect"}
    if keypoints:
        metadata |= {"task": "pose", "kpt_shape": f"[{keypoints}, 3]"}
    onnx.helper.set_model_props(model, metadata)
    return model


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Paths by name. "ready" is YOLOv8n if BOXCULL_ASSETS is set, and the tiny model otherwise."""
    folder = tmp_path_factory.mktemp("models")
    raw, pose = folder / "raw.onnx", folder / "raw-pose.onnx"
    onnx.save(tiny_model(), raw)
    onnx.save(tiny_model(keypoints=2), pose)
    assets = os.environ.get("BOXCULL_ASSETS")
    recipes = {
        "ready": (Path(assets, "models/yolov8n.onnx") if assets else raw, "--threshold-inputs"),
        "tiny": (raw, "--threshold-inputs"),
        "pose": (pose, "--threshold-inputs"),
        "fixed": (raw,),
        "no-preprocess": (raw, "--threshold-inputs", "--no-preprocess"),
    }
    paths = {name: folder / f"{name}.onnx" for name in recipes}
    for name, (source, *flags) in recipes.items():
        assert not main(["embed", str(source), "-o", str(paths[name]), *flags])
    return paths | {"raw": raw, "not-a-model": COFFEE}


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """The same photo as a PNG, and as a JPEG that a phone has stored on its side."""
    turned = tmp_path_factory.mktemp("photos") / "turned.jpg"
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    with Image.open(COFFEE) as photo:
        photo.transpose(Image.Transpose.ROTATE_90).save(turned, exif=exif, quality=95)
    return {"upright": COFFEE, "turned": turned}


@pytest.fixture(scope="session")
def assert_as_in_python():
    """Compares an example's JSON with what ONNX Runtime gives in Python for the same files."""

    def compare(found, model, photo, score=0.25, iou=0.45):
        session = onnxruntime.InferenceSession(model)
        with Image.open(photo) as opened:
            image = np.asarray(ImageOps.exif_transpose(opened).convert("RGB"))
        thresholds = {"score_threshold": np.float32([score]), "iou_threshold": np.float32([iou])}
        given = {"image": image, **thresholds}
        outputs = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})
        expected = dict(zip((each.name for each in session.get_outputs()), outputs, strict=True))
        names = json.loads(session.get_modelmeta().custom_metadata_map["names"])
        assert found
        assert [(each["class_id"], each["name"]) for each in found] == [
            (class_id, names[class_id]) for class_id in expected.pop("class_ids")
        ]
        columns = {
            "boxes": ("box", 0.01),
            "scores": ("score", 1e-4),
            "keypoints": ("keypoints", 0.01),
        }
        for output, values in expected.items():
            key, tolerance = columns[output]
            np.testing.assert_allclose([each[key] for each in found], values, atol=tolerance)

    return compare
