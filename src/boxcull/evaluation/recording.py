"""One image's candidates, kept so that any suppression can be tried without the model."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from boxcull.detections import Detections
from boxcull.geometry.keypoints import OKS
from boxcull.geometry.transform import Transform
from boxcull.heads.outputs import one_image
from boxcull.heads.protocol import Candidates
from boxcull.heads.quantized import as_real
from boxcull.postprocessing.finishing import finish
from boxcull.postprocessing.planning import Steps, plan
from boxcull.rules import Rules, lowest

# Low enough that the precision-recall curve is all but complete.
LOW_SCORE = 0.001

Item = TypeVar("Item")


class Progress(Protocol):
    """Gives the items back, and may show how far the work that is named has come."""

    def __call__(self, items: Sequence[Item], title: str, /) -> Iterable[Item]: ...


def silently(items: Sequence[Item], _: str, /) -> Iterable[Item]:
    return items


class Recording(NamedTuple):
    """Candidates in the model's input pixels.

    Those that `method="none"` gives would not do: they are clipped to the image, which changes
    their overlaps, and a Detector clips only after suppression.
    """

    found: Candidates
    steps: Steps
    transform: Transform
    options: dict[str, Any]
    shapes: tuple[tuple[int, ...], ...]  # Of the outputs.

    @classmethod
    def of(cls, output: Any, transform: Transform, options: Any) -> Self:
        """Decode an output as `postprocess` would with these options, but down to a low score."""
        outputs = one_image(output)
        shapes = tuple(each.shape for each in outputs)
        planned = plan(shapes, transform.input_shape, options)
        outputs = as_real(outputs, planned.quantization)
        steps = planned.steps_for(outputs)
        floor = min(LOW_SCORE, lowest(steps.rules.score_threshold))
        steps = steps._replace(request=steps.request._replace(score_floor=floor))
        return cls(steps.head.decode(outputs, steps.request), steps, transform, options, shapes)

    def trimmed(self, masks: bool = False) -> Self:
        """Without what suppression does not look at. Masks hold on to the whole output."""
        overlap, found = self.steps.rules.overlap, self.found
        keypoints: Callable[[Any], Any] | None = None
        if isinstance(overlap, OKS) and found.keypoints:
            keypoints = found.keypoints(np.arange(len(found.scores))).__getitem__
        # Copies, since a head may answer with views of its output, or of larger buffers.
        columns: list[Any] = [None if each is None else np.array(each) for each in found[:5]]
        kept = Candidates(*columns)._replace(keypoints=keypoints)
        if masks or overlap in ("mask", "mask_ios"):
            kept = kept._replace(masks=found.masks)
        return self._replace(found=kept)

    def rules(self, **changes: Any) -> Rules:
        """The rules that a Detector would follow, were these options changed."""
        planned = plan(self.shapes, self.transform.input_shape, self.options | changes)
        return (planned.settled or planned.steps_with(self.steps.head)).rules

    def detections(self, rules: Rules) -> Detections:
        return finish(self.found, self.steps._replace(rules=rules), self.transform)
