"""Raw detector output to final detections: exact, fast, and without PyTorch."""

from importlib import import_module

__version__ = "0.1.0"

# Spelled out because importing `typing` would cost more than the rest of `import boxcull`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from boxcull.benchmarking import bench as bench
    from boxcull.detections import Detections as Detections
    from boxcull.detector import Detector as Detector
    from boxcull.detector.inspection import inspect_model as inspect_model
    from boxcull.drawing import draw as draw
    from boxcull.embedding import embed as embed
    from boxcull.evaluation.evaluating import evaluate as evaluate
    from boxcull.evaluation.tuning import tune as tune
    from boxcull.explaining import explain as explain
    from boxcull.explaining.facts import Explanation as Explanation
    from boxcull.formats.files import open_writer as open_writer
    from boxcull.formats.files import read_detections as read_detections
    from boxcull.formats.files import write_detections as write_detections
    from boxcull.formats.records import Record as Record
    from boxcull.geometry.conversion import convert_boxes as convert_boxes
    from boxcull.geometry.keypoints import OKS as OKS
    from boxcull.geometry.masks import Masks as Masks
    from boxcull.geometry.pairwise import iou as iou
    from boxcull.geometry.transform import Transform as Transform
    from boxcull.heads.protocol import Candidates as Candidates
    from boxcull.heads.protocol import Head as Head
    from boxcull.heads.protocol import Recipe as Recipe
    from boxcull.media.video import DamagedVideoError as DamagedVideoError
    from boxcull.media.video import Frame as Frame
    from boxcull.media.video import Video as Video
    from boxcull.multiscale import MultiScale as MultiScale
    from boxcull.operations.comparing import pairwise_overlap as pairwise_overlap
    from boxcull.operations.fusing import fuse as fuse
    from boxcull.operations.suppressing import suppress as suppress
    from boxcull.operations.suppressing import suppressed_by as suppressed_by
    from boxcull.postprocessing import postprocess as postprocess
    from boxcull.postprocessing import postprocess_batch as postprocess_batch
    from boxcull.preprocessing import preprocess as preprocess
    from boxcull.suppression.functions import batched_nms as batched_nms
    from boxcull.suppression.functions import matrix_nms as matrix_nms
    from boxcull.suppression.functions import merge_nms as merge_nms
    from boxcull.suppression.functions import nms as nms
    from boxcull.suppression.functions import soft_nms as soft_nms
    from boxcull.suppression.labelled import nms_by_label as nms_by_label
    from boxcull.suppression.methods import MatrixNMS as MatrixNMS
    from boxcull.suppression.methods import SoftNMS as SoftNMS
    from boxcull.threads import get_threads as get_threads
    from boxcull.threads import set_threads as set_threads
    from boxcull.tiling.grid import tile_windows as tile_windows
    from boxcull.tiling.merging import merge_tiles as merge_tiles
    from boxcull.tiling.tiled import Tiled as Tiled
    from boxcull.tracked import Tracked as Tracked
    from boxcull.tracking.tracker import Tracker as Tracker
    from boxcull.videos import detect_video as detect_video
    from boxcull.videos import open_video_writer as open_video_writer

_HOMES = {
    "Candidates": "heads.protocol",
    "DamagedVideoError": "media.video",
    "Detections": "detections",
    "Detector": "detector",
    "Explanation": "explaining.facts",
    "Frame": "media.video",
    "Head": "heads.protocol",
    "Masks": "geometry.masks",
    "MatrixNMS": "suppression.methods",
    "MultiScale": "multiscale",
    "OKS": "geometry.keypoints",
    "Recipe": "heads.protocol",
    "Record": "formats.records",
    "SoftNMS": "suppression.methods",
    "Tiled": "tiling.tiled",
    "Tracked": "tracked",
    "Tracker": "tracking.tracker",
    "Transform": "geometry.transform",
    "Video": "media.video",
    "batched_nms": "suppression.functions",
    "bench": "benchmarking",
    "convert_boxes": "geometry.conversion",
    "detect_video": "videos",
    "draw": "drawing",
    "embed": "embedding",
    "evaluate": "evaluation.evaluating",
    "explain": "explaining",
    "fuse": "operations.fusing",
    "inspect_model": "detector.inspection",
    "get_threads": "threads",
    "iou": "geometry.pairwise",
    "matrix_nms": "suppression.functions",
    "merge_nms": "suppression.functions",
    "merge_tiles": "tiling.merging",
    "nms": "suppression.functions",
    "nms_by_label": "suppression.labelled",
    "open_video_writer": "videos",
    "open_writer": "formats.files",
    "pairwise_overlap": "operations.comparing",
    "postprocess": "postprocessing",
    "postprocess_batch": "postprocessing",
    "preprocess": "preprocessing",
    "read_detections": "formats.files",
    "set_threads": "threads",
    "soft_nms": "suppression.functions",
    "suppress": "operations.suppressing",
    "tile_windows": "tiling.grid",
    "suppressed_by": "operations.suppressing",
    "tune": "evaluation.tuning",
    "write_detections": "formats.files",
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
