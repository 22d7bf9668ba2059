"""Raw detector output to final detections: exact, fast, and without PyTorch."""

from importlib import import_module

__version__ = "0.1.0"

# Spelled out because importing `typing` would cost more than the rest of `import boxcull`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxcull.detections import Detections as Detections
    from boxcull.detector import Detector as Detector
    from boxcull.drawing import draw as draw
    from boxcull.geometry.boxes import convert_boxes as convert_boxes
    from boxcull.geometry.pairwise import iou as iou
    from boxcull.geometry.transform import Transform as Transform
    from boxcull.operations import suppress as suppress
    from boxcull.postprocessing import postprocess as postprocess
    from boxcull.postprocessing import postprocess_batch as postprocess_batch
    from boxcull.preprocessing import preprocess as preprocess
    from boxcull.suppression.functions import batched_nms as batched_nms
    from boxcull.suppression.functions import nms as nms
    from boxcull.suppression.labelled import nms_by_label as nms_by_label

_HOMES = {
    "Detections": "detections",
    "Detector": "detector",
    "Transform": "geometry.transform",
    "batched_nms": "suppression.functions",
    "convert_boxes": "geometry.boxes",
    "draw": "drawing",
    "iou": "geometry.pairwise",
    "nms": "suppression.functions",
    "nms_by_label": "suppression.labelled",
    "postprocess": "postprocessing",
    "postprocess_batch": "postprocessing",
    "preprocess": "preprocessing",
    "suppress": "operations",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'boxcull' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"boxcull.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
