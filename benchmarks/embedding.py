"""The time of the nodes that `embed` adds, each side as a model of its own, on one thread."""

import numpy as np

from benchmarks.harness import time_in_turns
from benchmarks.recordings import SIDE, YOLOV8, recordings
from benchmarks.results import Figure, Result
from benchmarks.settings import Settings

_OPSET = 17


def after(settings: Settings) -> Result:
    from boxcull.embedding.after import Layout, Selection, add_postprocessing
    from boxcull.embedding.graph import Builder

    g = Builder(_OPSET, "")
    layout = Layout(True, False, 80, 8400, None, "pixels", (SIDE, SIDE))
    selection = Selection(g.constant([0.25]), g.constant([0.45]), None, False, None)
    add_postprocessing(g, "given", layout, selection, None)
    outputs = [output for output, _ in recordings(YOLOV8, settings)]
    return _timed(g, ["boxes", "scores", "class_ids"], outputs, 2, settings)


def before(settings: Settings, shape: tuple[int, int], must: float | None = None) -> Result:
    from boxcull import Recipe
    from boxcull.embedding.before import add_preprocessing
    from boxcull.embedding.graph import Builder

    g = Builder(_OPSET, "")
    add_preprocessing(g, "given", (SIDE, SIDE), Recipe(), "nchw", "float32", "tensor")
    images = list(settings.rng().integers(0, 256, (8, *shape, 3), np.uint8))
    return _timed(g, ["tensor"], images, must, settings)


def _timed(g, outputs: list[str], inputs: list, must: float | None, settings: Settings) -> Result:
    from onnx import ValueInfoProto, helper

    from boxcull.detector.sessions import Network
    from boxcull.embedding.graph import declared

    given = declared("given", inputs[0].dtype, [None] * inputs[0].ndim, "")
    answers = [ValueInfoProto(name=name) for name in outputs]
    graph = helper.make_graph(g.nodes, "side", [given], answers, g.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=8)
    run = Network(model.SerializeToString(), None, 1).run
    passes = {"boxcull": (run, [({"given": one},) for one in inputs])}
    seconds = time_in_turns(passes, settings.seconds)["boxcull"]
    return Result([Figure(1000 * seconds, must, at_most=True, unit=" ms")], {})
