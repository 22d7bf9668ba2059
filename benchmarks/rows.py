"""Every benchmark and its targets. To add one, write its `Work` in work/ and list it here."""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks import embedding, scenes, tuning, video
from benchmarks.files import SuppressCsv
from benchmarks.folders import Folder
from benchmarks.growth import Growth
from benchmarks.harness import Race, Target, Work
from benchmarks.recordings import YOLOV5, YOLOV8
from benchmarks.results import Result
from benchmarks.settings import Settings
from benchmarks.startup import FIRST_RESULT, IMPORT, Startup


class Row(NamedTuple):
    name: str
    title: str
    measure: Callable[[Settings], Result]


def race(builder: str, *targets: Target, **parameters: object) -> Race:
    """The builder is named, not imported, because the peers take seconds to load."""

    def build(settings: Settings) -> Work:
        return pkgutil.resolve_name(f"benchmarks.work.{builder}")(settings, **parameters)

    return Race(build, targets)


postprocess = partial(race, "postprocess:real", model=YOLOV8, score_threshold=0.25)
real_nms = partial(race, "nms:real", by_class=False)
scene_nms = partial(race, "nms:synthetic", layout=scenes.scene)
pile_nms = partial(race, "nms:synthetic", Target(1), layout=scenes.pile)
head = partial(race, "heads:boxes", Target(None, 1))

SLOW_ON_SCENES = ("powerboxes", "ONNX Runtime", "OpenCV", "torchvision", "SAHI")

# fmt: off
SECTIONS: dict[str, list[Row]] = {
    "core": [
        Row("postprocess", "`postprocess`, real (84, 8400), score 0.25",
            postprocess(Target(1.5, 2, "NumPy + OpenCV"), Target(4, 6, "Ultralytics"),
                        Target(None, 0.8, "output.max()"))),
        Row("postprocess-low", "`postprocess`, real (84, 8400), score 0.001",
            postprocess(Target(4.5, 7), score_threshold=0.001)),
        Row("postprocess-v5", "`postprocess`, real (25200, 85), score 0.25",
            postprocess(Target(2, 3), model=YOLOV5)),
        Row("nms-40", "`nms`, real, about 40 boxes, one class",
            real_nms(Target(0.8, 2), score_threshold=0.25)),
        Row("nms-40-classes", "`nms`, real, about 40 boxes, by class",
            real_nms(Target(3, 8), score_threshold=0.25, by_class=True)),
        Row("nms-500", "`nms`, real, about 500 boxes, one class",
            real_nms(Target(5, 12), score_threshold=0.001)),
        Row("nms-500-classes", "`nms`, real, about 500 boxes, by class",
            real_nms(Target(6, 15), score_threshold=0.001, by_class=True)),
        Row("nms-8400", "`nms`, real, all 8,400 boxes, one class",
            real_nms(Target(12, 30), score_threshold=-1, photos=8)),
        Row("nms-10k-classes", "`nms`, scene of 10,000 boxes, 80 classes",
            scene_nms(Target(7, 20), layout=partial(scenes.scene, classes=80), count=10_000,
                      inputs=16)),
        Row("nms-100k", "`nms`, scene of 100,000 boxes",
            scene_nms(Target(8, 15), count=100_000, inputs=4, too_slow=SLOW_ON_SCENES)),
        Row("nms-1m", "`nms`, scene of 1,000,000 boxes",
            scene_nms(Target(10, 20), count=1_000_000, inputs=2, too_slow=SLOW_ON_SCENES)),
        Row("iou-300", "`iou`, 300 x 300",
            race("iou:matrix", Target(7, 15), count=300, inputs=64)),
        Row("iou-3000", "`iou`, 3,000 x 3,000",
            race("iou:matrix", Target(4.5), Target(None, 1, "filling the result"), count=3000,
                 inputs=4)),
        Row("preprocess", "`preprocess`, 1080p to 640",
            race("pictures:preprocess", Target(1.8, 2.5))),
        Row("draw", "`draw`, 50 labelled boxes at 1080p",
            race("pictures:draw", Target(1, 2), count=50)),
    ],
    "methods": [
        Row("soft-300", "`soft_nms`, scene of 300",
            race("methods:soft", Target(10, 25), count=300, inputs=64)),
        Row("soft-5000", "`soft_nms`, scene of 5,000",
            race("methods:soft", Target(30, 100), count=5000, inputs=4)),
        Row("soft-growth", "`soft_nms`, scene of 1,000,000",
            race("methods:soft_growth", Target(against="100 scenes of 10,000"),
                 Target(against="10 scenes of 100,000"), count=1_000_000, parts=(100, 10))),
        Row("matrix-300", "`matrix_nms`, scene of 300",
            race("methods:matrix", Target(), count=300, inputs=64)),
        Row("matrix-5000", "`matrix_nms`, scene of 5,000",
            race("methods:matrix", Target(), count=5000, inputs=4)),
        Row("merge-300", "`merge_nms`, scene of 300",
            race("methods:merge", Target(), count=300, inputs=64)),
        Row("merge-5000", "`merge_nms`, scene of 5,000",
            race("methods:merge", Target(), count=5000, inputs=8)),
        Row("fuse-300", "`fuse`, 300 boxes from 3 models",
            race("methods:fuse", Target(30, 100), count=300, inputs=32)),
        Row("fuse-5000", "`fuse`, 5,000 boxes from 3 models",
            race("methods:fuse", Target(30, 100), count=5000, inputs=4)),
        Row("rotated-300", "`nms`, 300 rotated boxes",
            race("geometries:rotated", Target(2, 5), count=300, inputs=64)),
        Row("rotated-5000", "`nms`, 5,000 rotated boxes",
            race("geometries:rotated", Target(2, 5), count=5000, inputs=8)),
        Row("masks", "`suppress`, 100 masks at 1080p",
            race("geometries:masks", Target(5, 20), count=100, inputs=3)),
    ],
    "tiles": [
        Row("merge-tiles", "`merge_tiles`, 100,000 boxes",
            race("tiles:merge", Target(10, 50), count=100_000, inputs=1)),
    ],
    "heads": [
        Row("segment", "YOLOv8 segment, real, masks at image size",
            race("heads:segment", Target(4, 10))),
        Row("segment-v5", "YOLOv5 segment, masks at image size",
            race("heads:segment", Target(1), form="yolov5_segment")),
        Row("segment-end2end", "End-to-end segment, masks at image size",
            race("heads:segment", Target(1), form="final_segment")),
        Row("pose", "YOLOv8 pose, (56, 8400)", race("heads:pose", Target(1), form="pose")),
        Row("pose-end2end", "End-to-end pose, (300, 57)",
            race("heads:pose", Target(1), form="final_pose")),
        Row("obb", "YOLOv8 rotated, (85, 8400)", head(form="rotated")),
        Row("obb-end2end", "End-to-end rotated, (300, 7)", head(form="final_rotated")),
        Row("few-classes", "YOLOv8 with 3 unnamed classes, (7, 8400)", head(form="few_classes")),
        Row("yolox", "YOLOX, real, undecoded (3549, 85)", head(form="yolox")),
        Row("end2end", "End-to-end, (300, 6)", head(form="final")),
        Row("rtdetr-rows", "RT-DETR, (300, 6)", head(form="rtdetr_rows")),
        Row("rtdetr", "RT-DETR, (300, 80) and (300, 4)", head(form="rtdetr")),
        Row("detr", "DETR, (100, 92) and (100, 4)", head(form="detr")),
        Row("int8", "YOLOv8, normalised int8", head(form="int8")),
        Row("split", "YOLOv8, boxes and scores apart", head(form="split")),
        Row("raw-maps", "YOLOv8, six raw maps", head(form="raw_maps")),
    ],
    "cores": [
        Row("cores-batch", "`postprocess_batch`, 32 real (84, 8400)",
            race("cores:batch", Target(1.6), size=32)),
        Row("cores-nms", "`nms`, scene of 1,000,000 boxes",
            race("cores:nms", Target(1.6), count=1_000_000, classes=1)),
        Row("cores-nms-classes", "`nms`, scene of 1,000,000 boxes, 80 classes",
            race("cores:nms", Target(1.6), count=1_000_000, classes=80)),
        Row("cores-iou", "`iou`, 10,000 x 10,000", race("cores:iou", Target(1.6), count=10_000)),
    ],
    "ways-in": [
        Row("suppress-300", "`suppress`, `Detections` of 300 boxes, 5 classes",
            race("ways_in:detections", Target(None, 1), count=300, inputs=32)),
        Row("tensor-columns", "`batched_nms`, columns of a (300, 6) tensor",
            race("ways_in:tensor_columns", Target(None, 1), count=300, inputs=32)),
        Row("convert-300", "`convert_boxes`, 300 boxes",
            race("ways_in:convert", Target(None, 1), count=300, inputs=64)),
        Row("convert-100k", "`convert_boxes`, 100,000 boxes",
            race("ways_in:convert", Target(None, 1), count=100_000, inputs=4)),
        Row("iou-10", "`iou`, 10 x 10", race("iou:matrix", Target(None, 1), count=10, inputs=128)),
        Row("paired-100k", "`iou`, 100,000 pairs",
            race("ways_in:paired", Target(None, 1), count=100_000, inputs=4)),
    ],
    "pile": [
        Row("pile-10k", "10,000 boxes, IoU 0.45", pile_nms(count=10_000, inputs=8)),
        Row("pile-10k-strict", "10,000 boxes, IoU 0.95",
            pile_nms(count=10_000, inputs=2, threshold=0.95)),
        Row("pile-100k", "100,000 boxes, IoU 0.45", pile_nms(count=100_000, inputs=4)),
        Row("pile-100k-strict", "100,000 boxes, IoU 0.95",
            pile_nms(count=100_000, inputs=1, threshold=0.95,
                     too_slow=("powerboxes R-tree", "OpenCV", "SAHI"))),
    ],
    "growth": [
        Row("growth-scene", "Scene", Growth(scenes.scene, 15, most_bytes=100)),
        Row("growth-huge", "A few huge boxes among tiny ones", Growth(scenes.huge_among_tiny, 20)),
        Row("growth-sizes", "Sizes over four decades", Growth(scenes.four_decades, 20)),
        Row("growth-outlier", "One far outlier", Growth(scenes.far_outlier, 20)),
        Row("growth-thin", "Long thin boxes, both ways", Growth(scenes.long_and_thin, 20)),
        Row("growth-cluster", "A dense cluster in a sparse scene",
            Growth(scenes.dense_cluster, 20)),
        Row("growth-identical", "Identical boxes", Growth(scenes.identical, 20)),
        Row("growth-zero-area", "Zero-area boxes", Growth(scenes.zero_area, 20)),
        Row("growth-classes", "100,000 classes", Growth(scenes.many_classes, 20)),
    ],
    "tracking": [
        Row("track", "`Tracker.update`, a frame of MOTChallenge",
            race("tracking:update", Target(3, 10))),
    ],
    "folder": [
        Row("folder", "`boxcull detect` on a folder, YOLOv8n, all cores", Folder(0.93, 1)),
    ],
    "video": [
        Row("video", "`boxcull detect` on a video, to JSON Lines",
            partial(video.detect, flags="-o {}/out.jsonl", must=0.93, goal=1)),
        Row("video-drawn", "The same with `--track` and `--draw`",
            partial(video.detect, flags="-o {}/out.jsonl --track --draw {}/out.mp4")),
    ],
    "embedding": [
        Row("embed-after", "Embedded postprocessing, real (84, 8400), score 0.25", embedding.after),
        Row("embed-before", "Embedded preprocessing, 1080p to 640",
            partial(embedding.before, shape=(1080, 1920), must=10)),
        Row("embed-enlarge", "Embedded preprocessing, 320x240 enlarged to 640",
            partial(embedding.before, shape=(240, 320))),
    ],
    "tuning": [
        Row("tune-f1", "`tune` for F1, 128 photos, after inference",
            partial(tuning.search, objective="f1")),
        Row("tune-map", "`tune` for mAP, 128 photos, after inference",
            partial(tuning.search, objective="map")),
    ],
    "startup": [
        Row("import", "`import boxcull`, which must load nothing heavy", Startup(["-c", IMPORT])),
        Row("help", "`boxcull --help`", Startup(["-m", "boxcull", "--help"], 0.4)),
        Row("first-result", "To the first `postprocess` result",
            Startup(["-c", FIRST_RESULT], 1.5, 0.7)),
        Row("first-result-cold", "The same on the first run ever, which compiles",
            Startup(["-c", FIRST_RESULT], 8, cold=True)),
        Row("csv-1m", "`boxcull nms`, a CSV of 1,000,000 boxes in one scene", SuppressCsv(1, 3)),
        Row("csv-1m-images", "The same in 10,000 images", SuppressCsv(10_000, 3)),
    ],
}
# fmt: on
ROWS = {row.name: row for rows in SECTIONS.values() for row in rows}
