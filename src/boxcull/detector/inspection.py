"""What a model is, and how `Detector` would run it."""

from typing import Any, NamedTuple

from boxcull.detector import Detector
from boxcull.detector.feeding import Feeder
from boxcull.detector.record import Embedding
from boxcull.detector.sessions import Model, Network, Tensor
from boxcull.heads.protocol import Head, Recipe
from boxcull.names import NO_NAMES, ClassNames
from boxcull.preprocessing.fitting import DETR_LONGEST, DETR_SHORTEST


class Inspection(NamedTuple):
    """If `Detector` cannot use the model, `problem` says why, and what follows it is unset."""

    inputs: list[Tensor]
    outputs: list[Tensor]
    metadata: dict[str, str]
    problem: str | None = None
    head: Head | None = None
    reason: str = ""
    class_names: ClassNames = NO_NAMES
    recipe: Recipe | None = None
    sizing: str = ""
    embedding: Embedding | None = None  # If `embed` wrote it. It then has no `head`.


def inspect_model(model: Model, **arguments: Any) -> Inspection:
    """Load a model and run it on a test pattern. The arguments are those of `Detector`."""
    network = Network(model, arguments.pop("providers", None), arguments.pop("threads", None))
    declared = Inspection(network.inputs, network.outputs, network.metadata)
    try:
        detector = Detector(network, **arguments)
        if detector.embedding:
            return declared._replace(
                class_names=detector.class_names,
                recipe=detector.recipe,
                sizing=_sizing(detector._feeder),
                embedding=detector.embedding,
            )
        found = detector._recognition
    except (ValueError, RuntimeError) as error:
        return declared._replace(problem=str(error))
    if arguments.get("head") is not None:
        reason = "it was asked for"
    elif "head" in detector._declared:
        fields = [key for key in ("task", "head", "end2end") if key in network.metadata]
        reason = "the metadata has " + ", ".join(f"{key} {network.metadata[key]}" for key in fields)
        if found.head.name.startswith("end2end") and network.metadata.get("end2end") != "True":
            reason += ", nms True"
    else:
        evidence = "shapes, and their values for a test pattern," if found.by_values else "shapes"
        reason = f"the outputs' {evidence} suit it best"
    return declared._replace(
        head=found.head,
        reason=reason,
        class_names=found.class_names,
        recipe=detector.recipe,
        sizing=_sizing(detector._feeder),
    )


def _sizing(feeder: Feeder) -> str:
    if feeder.keeps_aspect:
        return f"the image's aspect, shortest side {DETR_SHORTEST}, longest at most {DETR_LONGEST}"
    size = f"{feeder.shape[0]} high and {feeder.shape[1]} wide"
    return f"at most {size}, padded to a stride of {feeder.strides[0]}" if feeder.strides else size
