"""A detector on the workers of a Dask cluster."""

import contextlib
import functools
import os
import secrets
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from boxcull import __version__
from boxcull.batch.models import model_files
from boxcull.concurrency import Answer, Item, in_order
from boxcull.detections import Detections
from boxcull.detector import Detector
from boxcull.detector.sessions import Provider
from boxcull.detector.streaming import snapshots
from boxcull.extras import requires
from boxcull.media.images import ImageLike

with requires("cluster"):
    import distributed

# Tasks in flight for each thread: one running, and others on their way there and back.
_DEPTH = 3


class Cluster:
    """Stands in for a `Detector`, in `Tiled` too, but runs it on a Dask cluster.

    The model and the images are sent to the workers. Each loads the model once, if it joins later
    too, and forgets it when the cluster is closed or this process dies. Use it in a `with` block.

    Args:
        detector: The model and its options.
        address: The scheduler's, such as "tcp://10.0.0.5:8786".
        providers: ONNX Runtime's execution providers on the workers. The CPU by default.
    """

    def __init__(
        self, detector: Detector, address: str, providers: Sequence[Provider] | None = None
    ) -> None:
        self.input_shape, self.channel_order = detector.input_shape, detector.channel_order
        self._address, self._name = address, f"boxcull-{secrets.token_hex(8)}"
        arguments = detector.options | {"channel_order": self.channel_order, "providers": providers}
        model = _Model(_contents(detector.model), arguments)
        try:
            # A client that fails on the address's form takes a minute to close.
            distributed.comm.get_address_host_port(address, strict=False)
        except (ValueError, NotImplementedError):
            raise ValueError(
                f"{address!r} is not a scheduler's address: write it as tcp://10.0.0.5:8786"
            ) from None
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except OSError as error:
            raise ConnectionError(
                f"no Dask scheduler answers at {address!r}: start one with `dask scheduler`, and "
                "give the address that it prints"
            ) from error
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._client.close)
            try:
                self._client.register_plugin(_Tidy(self._client.id, self._name), name=self._name)
                self._client.register_plugin(model, name=self._name)
            except Exception as error:  # Whatever unpickling raised over there.
                raise RuntimeError(
                    f"the cluster at {address!r} cannot take the job ({error}): install boxcull "
                    f"{__version__} with its extras on the scheduler and on every worker"
                ) from error
            on_failure.pop_all()
        # Not pure: two equal tiles are two tasks, and nothing needs hashing.
        self._executor = self._client.get_executor(pure=False)

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def slots(self) -> int:
        """How many tasks the workers that are there now can run at once."""
        return int(sum(self._client.nthreads().values()))

    def map(
        self, function: Callable[[Detector, Item], Answer], items: Iterable[Item]
    ) -> Generator[Answer, None, None]:
        """`function(detector, item)` on the workers, in order. A lost worker's are run again."""
        work = functools.partial(_on_worker, self._name, __version__, function)
        with self._explaining_failures():
            yield from in_order(self._executor, work, items, lambda: _DEPTH * self.slots() + 1)

    def stream(self, images: Iterable[ImageLike]) -> Generator[Detections, None, None]:
        return self.map(Detector.__call__, map(_portable, snapshots(images, self.channel_order)))

    def __call__(self, image: ImageLike) -> Detections:
        (found,) = self.stream([image])
        return found

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker as error:
            raise RuntimeError(
                "several workers died on the same image: see their logs, and give them more memory"
            ) from error
        except Exception as error:
            lost = isinstance(error, CancelledError | distributed.comm.CommClosedError)
            if not lost and self._client.status == "running":
                raise
            raise RuntimeError(
                f"the scheduler at {self._address!r} was lost: start it again, and resume the job"
            ) from error


class _Model(distributed.WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands one to each worker."""

    def __init__(self, files: dict[str, bytes], arguments: dict[str, Any]) -> None:
        self._files, self._arguments = files, arguments
        self._detector: Detector | None = None

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()
        self._folder = tempfile.TemporaryDirectory(dir=worker.local_directory)

    def teardown(self, worker: Any) -> None:
        self._detector = None
        self._folder.cleanup()

    def detector(self) -> Detector:
        """Loaded by the first task: `setup` runs on the loop that keeps the worker in touch."""
        with self._lock:
            if self._detector is None:
                paths = [Path(self._folder.name, name) for name in self._files]
                for path, content in zip(paths, self._files.values(), strict=True):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
                # One thread a run, since the worker's own threads fill its cores.
                self._detector = Detector(paths[0], threads=1, **self._arguments)
                self._files = {}
            return self._detector


class _Tidy(distributed.SchedulerPlugin):  # type: ignore[misc]
    """Frees the workers of a model whose client has gone, however it went."""

    def __init__(self, client: str, name: str) -> None:
        self._client, self.name = client, name

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
            scheduler.loop.add_callback(scheduler.remove_plugin, self.name)


def _on_worker(
    name: str, version: str, function: Callable[[Detector, Item], Answer], item: Item
) -> Answer:
    if version != __version__:
        raise RuntimeError(f"a worker has boxcull {__version__}: install {version} there, as here")
    model: Any = distributed.get_worker().plugins[name]
    return function(model.detector(), item)


def _contents(model: Path | bytes) -> dict[str, bytes]:
    if isinstance(model, bytes):
        return {"model.onnx": model}
    return {name: path.read_bytes() for name, path in model_files(model).items()}


def _portable(image: ImageLike) -> ImageLike:
    return Path(image).read_bytes() if isinstance(image, str | os.PathLike) else image
