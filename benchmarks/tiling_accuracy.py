"""What tiles and scales gain on labelled photos and their mosaics, beside the peers' merges."""

import argparse
import contextlib
import io
import itertools
import os
import sys
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from benchmarks.mosaics import Mosaic, RecordedDetector, mosaics
from benchmarks.settings import Settings, UnavailableError
from benchmarks.work.tiles import Tiles, sahi, supervisions
from boxcull import Detections, MultiScale, Tiled, tile_windows

PHOTOS = {"first": slice(64), "last": slice(-64, None)}
PEERS = {"SAHI": (sahi, ("NMS", "NMM", "GreedyNMM")), "supervision": (supervisions, ("NMS", "NMM"))}
THRESHOLDS = 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9


def measure(images: list[Mosaic], found: list[Detections]) -> tuple[float, float, float]:
    """By pycocotools, with no cap on detections: mAP 50-95, mAP 50, and small objects' recall."""
    with contextlib.redirect_stdout(io.StringIO()):
        judge = COCOeval(_coco([image.truth for image in images]), _coco(found), "bbox")
        judge.params.maxDets = [max(map(len, found))]
        judge.params.areaRng, judge.params.areaRngLbl = judge.params.areaRng[:2], ["all", "small"]
        judge.evaluate()
        judge.accumulate()
    precision, recall = judge.eval["precision"][..., 0, 0], judge.eval["recall"][0, :, 1, 0]
    return tuple(values[values >= 0].mean() for values in (precision, precision[0], recall))


def _coco(results: list[Detections]) -> COCO:
    annotations = []
    for image, found in enumerate(results):
        for (x1, y1, x2, y2), score, class_id, _ in found:
            ids = {"id": len(annotations) + 1, "image_id": image, "category_id": class_id}
            shape = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
            annotations.append(ids | shape | {"score": score, "iscrowd": 0})
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(results))],
        "categories": [{"id": class_id} for class_id in range(80)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def show(name: str, figures: tuple[float, ...]) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def compare_merges(images: list[Mosaic], detector: RecordedDetector) -> None:
    show("One pass", measure(images, [detector(image.pixels) for image in images]))
    for whole_image in (True, False):
        ours, tiles = [], []
        for pixels, _ in images:
            detector.answers = []
            ours.append(Tiled(detector, whole_image=whole_image)(pixels))
            windows = np.vstack([tile_windows(pixels.shape), (0, 0, *pixels.shape[1::-1])])
            tiles.append(Tiles(detector.answers, windows[: len(detector.answers)]))
        passes = "" if whole_image else ", tiles only"
        show(f"`Tiled`{passes}", measure(images, ours))
        for name, (build, methods) in PEERS.items():
            tried = {}
            for setting in itertools.product(methods, ("IOU", "IOS"), THRESHOLDS):
                peer = build(*setting)
                merged = [peer.read(peer.call(*peer.prepare(each))) for each in tiles]
                tried[setting] = measure(images, merged)
            best = max(tried, key=tried.__getitem__)
            show(f"{name}{passes}, at its best: {' '.join(map(str, best))}", tried[best])


def compare_scales(images: list[Mosaic], detector: RecordedDetector) -> None:
    for name, detect in {
        "One pass": detector,
        "`MultiScale`": MultiScale(detector),
        '`MultiScale`, `merge="fuse"`': MultiScale(detector, merge="fuse"),
    }.items():
        show(name, measure(images, [detect(image.pixels) for image in images]))


def main() -> None:
    parts = {
        "tiles": (compare_merges, 4),
        "scales": (compare_scales, 2),
        "photos": (compare_scales, 1),
    }
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.tiling_accuracy", description=__doc__
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--photos", choices=PHOTOS, default="last", help="which 64, by name")
    arguments = parser.parse_args()
    compare, across = parts[arguments.part]
    cache = Path(os.environ.get("BOXCULL_BENCH_CACHE", Settings.cache), "mosaics")
    try:
        images, detector = mosaics(PHOTOS[arguments.photos], across), RecordedDetector(cache)
    except UnavailableError as error:
        sys.exit(str(error))
    print("| Method | mAP 50-95 | mAP 50 | Recall of small objects |\n|---|--:|--:|--:|")
    compare(images, detector)


if __name__ == "__main__":
    main()
