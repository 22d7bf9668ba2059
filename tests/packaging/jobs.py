"""One small job for each feature, run by test_installing.py as `python jobs.py NAME`."""

import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import boxcull

OUTPUT = np.load("coffee-yolov8n.npz")["output0"]


def model():
    """Make a model that gives the recorded output for any image."""
    import onnx

    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        recorded (float[1, 3, 640, 640] images) => (float[1, 84, 8400] output0) {
            mean = ReduceMean <keepdims = 0> (images)
            zero = Sub (mean, mean)
            output0 = Add (recorded, zero)
        }""")
    graph.graph.initializer.append(onnx.numpy_helper.from_array(OUTPUT, "recorded"))
    onnx.save(graph, "model.onnx")


def core():
    assert Path(boxcull.__file__).is_relative_to(sys.prefix)
    installed = {package.name for package in metadata.distributions()}
    assert installed == {"boxcull", "llvmlite", "numba", "numpy"}
    assert boxcull.nms([[0, 0, 9, 9], [0, 0, 9, 8]], [0.5, 0.9], 0.5).tolist() == [1]
    assert "cup" in boxcull.postprocess(OUTPUT).labels


def images():
    _, transform = boxcull.preprocess("coffee.png", 640)
    picture = boxcull.draw("coffee.png", boxcull.postprocess(OUTPUT, transform))
    assert picture.shape == (400, 600, 3)


def onnx():
    assert "cup" in boxcull.Detector("model.onnx")("coffee.png").labels


def files():
    found = boxcull.postprocess(OUTPUT, boxcull.Transform.letterbox((400, 600), 640))
    boxcull.write_detections("results.csv", [("coffee.png", found)])
    [record] = boxcull.read_detections("results.csv")
    assert "cup" in record.detections.labels


def tiff():
    from PIL import Image

    Image.open("coffee.png").save("coffee.tif", compression="tiff_lzw")
    assert "cup" in boxcull.Tiled(boxcull.Detector("model.onnx"))("coffee.tif").labels


def hub():
    commit = "0" * 40
    cached = Path(os.environ["HF_HOME"], "hub/models--owner--repo/snapshots", commit)
    cached.mkdir(parents=True)
    shutil.copy("model.onnx", cached)
    assert "cup" in boxcull.Detector(f"hf://owner/repo@{commit}/model.onnx")("coffee.png").labels


def embed():
    boxcull.embed("model.onnx", "ready.onnx")
    assert "cup" in boxcull.Detector("ready.onnx")("coffee.png").labels


def evaluate():
    detector = boxcull.Detector("model.onnx")
    photos = [shutil.copy("coffee.png", f"photo{number}.png") for number in range(20)]
    boxcull.write_detections("labels", [(path, detector(path)) for path in photos], "yolo")
    assert boxcull.evaluate(detector, photos, labels="labels").f1 == 1
    tuning = boxcull.tune(detector, photos, labels="labels")
    tuning.save("settings.toml")
    tuning.plot("tuning.png")
    assert Path("tuning.png").stat().st_size


def video():
    import av

    with av.open("clip.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=64, height=48)
        for _ in range(5):
            frame = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "rgb24")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    tracked = boxcull.Tracked(boxcull.Detector("model.onnx"))
    with boxcull.open_video_writer("drawn.mp4", "clip.mp4") as writer:
        for frame, found in boxcull.detect_video("clip.mp4", tracked):
            writer.write(frame, boxcull.draw(frame.image, found))
    assert found.track_ids.size
    assert len(list(boxcull.Video("drawn.mp4"))) == 5


def cluster():
    import distributed

    with distributed.LocalCluster(
        n_workers=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as local:
        arguments = f"detect coffee.png -m model.onnx -o - --scheduler {local.scheduler_address}"
        answer = subprocess.check_output([sys.executable, "-m", "boxcull", *arguments.split()])
    assert "cup" in json.loads(answer)["images"][0]["labels"]


if __name__ == "__main__":
    globals()[sys.argv[1]]()
