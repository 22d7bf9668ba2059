"""Opening an ONNX model, and what it says about its input."""

import ast
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from boxcull.arrays import Shape, ShapeLike, as_shape
from boxcull.extras import requires
from boxcull.preprocessing import Layout

with requires("onnx"):
    import onnxruntime

Model: TypeAlias = str | os.PathLike[str] | bytes
Provider: TypeAlias = str | tuple[str, Mapping[str, Any]]
Session: TypeAlias = Any

_DEFAULT_SIDE = 640
_DTYPES = {"tensor(float)": "float32", "tensor(float16)": "float16", "tensor(uint8)": "uint8"}
_PYTORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".torchscript", ".safetensors")


class ModelInput(NamedTuple):
    """A model's image input. A size that the model leaves open is None."""

    name: str
    dtype: str
    layout: Layout
    batch_size: int | None
    sides: tuple[int | None, int | None]
    trained_shape: Shape

    def shape(self, requested: ShapeLike | None) -> Shape:
        """The (height, width) to run at, given the caller's `input_shape`, if any."""
        wanted = self.trained_shape if requested is None else as_shape(requested, "input_shape")
        shape = self.sides[0] or wanted[0], self.sides[1] or wanted[1]
        if requested is not None and shape != wanted:
            raise ValueError(
                f"input_shape is {wanted}, but the model takes only {shape}: leave input_shape "
                "out, or export the model at that size or with dynamic sizes"
            )
        return shape


def open_session(model: Model, providers: Sequence[Provider], threads: int | None) -> Session:
    """A session that runs on all the given providers, or an error that says why it cannot."""
    names = [provider if isinstance(provider, str) else provider[0] for provider in providers]
    available = onnxruntime.get_available_providers()
    _require_providers(names, available, "install the build of ONNX Runtime that has it")
    settings = onnxruntime.SessionOptions()
    if threads is not None:
        if type(threads) is not int or threads < 1:
            raise ValueError(f"threads must be a whole number from 1 up, not {threads!r}")
        settings.intra_op_num_threads = threads
    source = model if isinstance(model, bytes) else _existing_file(model)
    try:
        session = onnxruntime.InferenceSession(source, settings, providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ValueError(_why_not_loaded(source, error)) from error
    # A provider whose libraries fail to load is dropped with only a line in the log.
    _require_providers(names, session.get_providers(), "check its drivers and libraries")
    return session


def read_input(session: Session) -> ModelInput:
    inputs = session.get_inputs()
    sizes = (
        [size if type(size) is int and size > 0 else None for size in inputs[0].shape]
        if len(inputs) == 1
        else []
    )
    channels_last = sizes[3:] == [3] and sizes[1] != 3
    takes_colour = len(sizes) == 4 and (channels_last or sizes[1] in (3, None))
    if not takes_colour or inputs[0].type not in _DTYPES:
        found = ", ".join(f"{one.name!r} as {one.type} {one.shape}" for one in inputs)
        raise ValueError(
            f"the model takes {found or 'no input'}, but Detector feeds one batch of colour images "
            "in float32, float16 or uint8: run the model yourself and call postprocess"
        )
    height, width = sizes[1:3] if channels_last else sizes[2:]
    return ModelInput(
        name=inputs[0].name,
        dtype=_DTYPES[inputs[0].type],
        layout="nhwc" if channels_last else "nchw",
        batch_size=sizes[0],
        sides=(height, width),
        trained_shape=(height, width) if height and width else _trained_shape(session),
    )


def read_metadata(session: Session) -> dict[str, str]:
    return dict(session.get_modelmeta().custom_metadata_map)


def _trained_shape(session: Session) -> Shape:
    text = read_metadata(session).get("imgsz", str(_DEFAULT_SIDE))
    try:
        return as_shape(ast.literal_eval(text), "imgsz")
    except (ValueError, SyntaxError):
        raise ValueError(
            f"the model's metadata gives imgsz as {text!r}, which is not [height, width]: "
            "export the model again"
        ) from None


def _require_providers(wanted: list[str], present: list[str], cure: str) -> None:
    for name in wanted:
        if name not in present:
            raise ValueError(
                f"the provider {name!r} is not available: {cure}, "
                f"or choose from {', '.join(present)}"
            )


def _existing_file(model: str | os.PathLike[str]) -> str:
    if not isinstance(model, str | os.PathLike):
        raise TypeError(
            f"model must be the path of an .onnx file or its bytes, not {type(model).__name__}: "
            "to run a model that is already loaded, use preprocess and postprocess"
        )
    name = os.fspath(model)
    if Path(name).is_dir():
        raise IsADirectoryError(f"the model {name!r} is a folder: pass the path of an .onnx file")
    if not Path(name).exists():
        raise FileNotFoundError(f"the model {name!r} does not exist: check the path")
    return name


def _why_not_loaded(source: str | bytes, error: Exception) -> str:
    name = repr(source) if isinstance(source, str) else "the model data"
    if isinstance(source, str) and source.lower().endswith(_PYTORCH_SUFFIXES):
        return (
            f"{name} is a PyTorch file, not an ONNX model: export it first, "
            "as with `yolo export model=FILE format=onnx`"
        )
    if type(error).__name__ == "InvalidProtobuf" or "No graph was found" in str(error):
        return f"{name} is not an ONNX model, or is cut short: export or download it again"
    return f"ONNX Runtime cannot load {name}: {' '.join(str(error).split())}"
