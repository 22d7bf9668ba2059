"""Running a model whose graph gives final detections."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from boxcull.arrays import NO_LIMIT, Array, as_shape
from boxcull.detections import Detections
from boxcull.detector.feeding import Batch, Feeder
from boxcull.detector.inputs import read_input
from boxcull.detector.record import IMAGE, THRESHOLDS, Embedding
from boxcull.detector.sessions import Network, Tensor
from boxcull.geometry.transform import Transform
from boxcull.heads.families import check_head
from boxcull.heads.metadata import options_from_metadata
from boxcull.media.images import Picture
from boxcull.preprocessing.recipes import encoding_for
from boxcull.rules import ByClass, read_rules


class Embedded:
    """The stages of a `Detector` for such a model, with the options that its graph can honour."""

    def __init__(self, network: Network, record: Embedding) -> None:
        self.record = record
        inputs = [one for one in network.inputs if one.name not in THRESHOLDS]
        if record.preprocess:
            inputs = [Tensor(IMAGE, "float32", (1, 3, *record.input_shape))]
        model, recipe = read_input(inputs, {}), record.recipe
        fitting: Any = {"resize": recipe.resize, "model_channel_order": recipe.channel_order}
        if model.dtype != "uint8" or record.input_quantization:
            fitting |= {"mean": recipe.mean, "scale": recipe.scale}
        encoding = encoding_for(record.head, model.dtype, record.input_quantization, fitting)
        self.feeder = Feeder(model, encoding, record.head, record.input_shape)
        names = options_from_metadata({"names": network.metadata.get("names", "")})
        by_class = record.class_thresholds
        self.options: dict[str, Any] = {
            "class_names": names.get("class_names"),
            "head": record.head,
            "score_threshold": dict(enumerate(by_class)) if by_class else record.score_threshold,
            "iou_threshold": record.iou_threshold,
            "classes": record.classes,
            "class_agnostic": record.class_agnostic,
            "max_detections": record.max_detections,
        }
        self._rules = read_rules(self.options, self.options["class_names"], record.class_count)  # type: ignore[arg-type]

    def given(self, options: Mapping[str, Any], *, has_run: bool = False) -> Self:
        """A twin with these options. One that the graph cannot honour is an error."""
        if not options:
            return self
        record, merged = self.record, self.options | dict(options)
        names, old = merged["class_names"], self._rules
        if len(names) != record.class_count or not names.count_from_zero:
            raise ValueError(f"class_names has {len(names)} names for {record.class_count} classes")
        new = read_rules(merged, names, record.class_count)  # type: ignore[arg-type]
        is_open = record.threshold_inputs and not has_run
        score, floor = new.score_threshold, old.score_threshold
        if not has_run and not record.class_thresholds:
            floor = 0.0 if is_open else record.score_threshold
        limit = old.max_detections if has_run else record.max_detections
        everyone = np.arange(record.class_count)
        honoured = {
            "class_names": True,
            "head": check_head(merged["head"]) == record.head,
            "input_shape": as_shape(merged.get("input_shape", 1), "input_shape")
            == record.input_shape,
            # Raising a threshold afterwards is exact: a box is only ever suppressed by a better.
            "score_threshold": np.array_equal(score.of(everyone), floor.of(everyone))
            if isinstance(score, ByClass) and isinstance(floor, ByClass)
            else isinstance(score, float) and isinstance(floor, float) and score >= floor,
            "iou_threshold": not isinstance(new.iou_threshold, ByClass)
            and (is_open or new.iou_threshold == old.iou_threshold),
            "classes": new.classes is not None and sorted(set(new.classes)) == record.classes,
            "class_agnostic": new.class_agnostic == record.class_agnostic,
            "max_detections": new.max_detections <= (NO_LIMIT if limit is None else limit),
            "method": new.method == "greedy",
            "overlap": new.overlap == "iou",
            "multi_label": not merged.get("multi_label"),
        }
        for name, value in options.items():
            if not honoured.get(name):
                raise ValueError(self._refusal(name, value))
        twin = copy.copy(self)
        twin.options, twin._rules = merged, new
        return twin

    def _refusal(self, name: str, value: object) -> str:
        cure = "run the original model, or embed it again with that option"
        if name in THRESHOLDS and isinstance(value, float | int):
            if self.record.threshold_inputs:
                return f"{name} is an input of this embedded model: give it before the model runs"
            fixed = getattr(self.record, name)
            return (
                f"this embedded model has {name} fixed at {fixed:g}, so it cannot give the result "
                f"for {value:g}: {cure}, or with threshold_inputs=True"
            )
        return f"this model is embedded, and its graph cannot honour the given {name}=: {cure}"

    def batches(self, pictures: Iterable[Picture]) -> Iterator[Batch]:
        """Of one image each."""
        thresholds = {
            name: np.array([self.options[name]], np.float32)
            for name in (THRESHOLDS if self.record.threshold_inputs else ())
        }
        for picture in pictures:
            if self.record.preprocess:
                transform = self.feeder.transform(picture.pixels.shape[:2])
                batch = Batch({IMAGE: picture.copy_as("rgb")}, [transform])
            else:
                (batch,) = self.feeder.batches([picture])
            yield batch._replace(inputs=batch.inputs | thresholds)

    def detections(self, outputs: Sequence[Array], transform: Transform) -> Detections:
        boxes, scores, class_ids, *poses = outputs
        keypoints = poses[0].copy() if poses else None
        if not self.record.preprocess:
            boxes = transform.boxes_to_image(boxes)
            if keypoints is not None:
                keypoints[..., :2] = transform.points_to_image(keypoints[..., :2])
        shown = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        if not isinstance(self._rules.score_threshold, ByClass):
            shown &= scores > self._rules.score_threshold
        found = Detections(
            boxes,
            scores,
            class_ids,
            class_names=self.options["class_names"],
            image_shape=transform.image_shape,
            keypoints=keypoints,
        )
        return found[np.flatnonzero(shown)[: self._rules.max_detections]]
