"""Opening and running an ONNX model."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from boxcull.arrays import Array
from boxcull.detector import hub
from boxcull.extras import requires
from boxcull.heads.outputs import wanted_outputs

with requires("onnx"):
    import onnxruntime

Model: TypeAlias = str | os.PathLike[str] | bytes
Provider: TypeAlias = str | tuple[str, Mapping[str, Any]]

_NUMPY_NAMES = {"float": "float32", "double": "float64"}
_PYTORCH_SUFFIXES = (".pt", ".pth", ".ckpt", ".torchscript", ".safetensors")


class Tensor(NamedTuple):
    """An input or an output as the model declares it. An open size is a name, or None."""

    name: str
    dtype: str
    shape: tuple[int | str | None, ...]

    @property
    def fixed_sizes(self) -> list[int | None]:
        return [size if type(size) is int and size > 0 else None for size in self.shape]

    def __str__(self) -> str:
        sizes = ", ".join("?" if size is None else str(size) for size in self.shape)
        return f"{self.name!r} {self.dtype} ({sizes})"


class Network:
    """A loaded model, whatever it is for."""

    def __init__(
        self, model: Model, providers: str | Sequence[Provider] | None, threads: int | None
    ) -> None:
        listed = [providers] if isinstance(providers, str) else list(providers or ())
        # The model's bytes or its file on this disk, even if it is from the Hub.
        self.content = model if isinstance(model, bytes) else _existing_file(model)
        self._session = _open_session(self.content, listed or ["CPUExecutionProvider"], threads)
        self.settings = {"providers": listed, "threads": threads}
        if isinstance(self.content, str):
            self.content = str(Path(self.content).absolute())
        self.threads, self._stamp = threads, _stamp(self.content)
        self.on_cpu = self._session.get_providers() == ["CPUExecutionProvider"]
        # Absolute, since a copy may be unpickled in another working directory.
        self.source = (
            model if isinstance(model, bytes) or _on_hub(model) else Path(model).absolute()
        )
        self.inputs = list(map(_tensor, self._session.get_inputs()))
        self.outputs = list(map(_tensor, self._session.get_outputs()))
        self.metadata = dict(self._session.get_modelmeta().custom_metadata_map)
        self._wanted = wanted_outputs([output.name for output in self.outputs])

    def run(self, inputs: dict[str, Array]) -> list[Array]:
        outputs: list[Array] = self._session.run(self._wanted, inputs)
        return outputs

    @functools.cached_property
    def single_threaded(self) -> "Network":
        """For runs side by side, which get more out of the cores than one run spread over them."""
        if self.threads == 1 or not self.on_cpu or _stamp(self.content) != self._stamp:
            return self
        return Network(self.content, None, 1)


def _stamp(content: str | bytes) -> tuple[int, int, int] | None:
    """Tells whether a file is still the one that was loaded."""
    if isinstance(content, bytes) or not Path(content).exists():
        return None
    status = Path(content).stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _tensor(node: Any) -> Tensor:
    kind = node.type[len("tensor(") : -1] if node.type.startswith("tensor(") else node.type
    return Tensor(node.name, _NUMPY_NAMES.get(kind, kind), tuple(node.shape))


def _on_hub(model: object) -> bool:
    return isinstance(model, str) and model.startswith(hub.SCHEME)


def _open_session(source: str | bytes, providers: Sequence[Provider], threads: int | None) -> Any:
    """A session that runs on all the given providers, or an error that says why it cannot."""
    names = [provider if isinstance(provider, str) else provider[0] for provider in providers]
    available = onnxruntime.get_available_providers()
    _require_providers(names, available, "install the build of ONNX Runtime that has it")
    settings = onnxruntime.SessionOptions()
    if threads is not None:
        if type(threads) is not int or threads < 1:
            raise ValueError(f"threads must be a whole number from 1 up, not {threads!r}")
        settings.intra_op_num_threads = threads
    try:
        session = onnxruntime.InferenceSession(source, settings, providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ValueError(_why_not_loaded(source, error)) from error
    # A provider whose libraries fail to load is dropped with only a line in the log.
    _require_providers(names, session.get_providers(), "check its drivers and libraries")
    return session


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
    if _on_hub(name):
        return hub.download(name)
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
    is_empty = any(text in str(error) for text in ("No graph was found", "does not have a graph"))
    if type(error).__name__ == "InvalidProtobuf" or is_empty:
        return f"{name} is not an ONNX model, or is cut short: export or download it again"
    return f"ONNX Runtime cannot load {name}: {' '.join(str(error).split())}"
