"""A detector over a video's frames, and a video of the pictures made from them."""

import contextlib
import os
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from boxcull.detections import Detections
from boxcull.formats.records import PathLike
from boxcull.formats.writing import blaming, check_outputs, replacing
from boxcull.media.encoding import Mp4Encoder
from boxcull.media.images import ImageLike, Pixels, read_image
from boxcull.media.video import Frame, Video
from boxcull.tiling.wrapping import Detect, Wrapper

_MOST_WAITING = 4


def detect_video(
    video: PathLike | Video, detector: Detect, *, stride: int | None = None
) -> Generator[tuple[Frame, Detections], None, None]:
    """Each frame with its detections, in order. Decoding and inference run ahead of the loop.

    A damaged video gives all that can be read, and then raises `DamagedVideoError`.

    Args:
        video: A video file, or a `Video`.
        detector: Any function from an image to `Detections`. A `Tracked` one starts afresh.
        stride: Take only every so many frames.
    """
    if not isinstance(video, Video):
        video = Video(video, stride=1 if stride is None else stride)
    elif stride is not None:
        raise ValueError("a Video has its own stride: pass it as Video(path, stride=...)")
    return _paired(video, Wrapper(detector))


def _paired(video: Video, wrapper: Wrapper) -> Generator[tuple[Frame, Detections], None, None]:
    waiting: deque[Frame] = deque()
    failures: list[ValueError] = []

    def images(frames: Iterator[Frame]) -> Iterator[Pixels]:
        # Kept for the end, or a batch that is half full would be lost with it.
        try:
            for frame in frames:
                waiting.append(frame)
                is_bgr = wrapper.channel_order == "bgr"
                yield frame.image if is_bgr else read_image(frame.image).copy_as("rgb")
        except ValueError as error:
            failures.append(error)

    if reset := getattr(wrapper.detector, "reset", None):
        reset()
    with contextlib.closing(iter(video)) as frames:
        for found in wrapper._detect_each(images(frames)):
            yield waiting.popleft(), found
    if failures:
        raise failures[0]


class VideoWriter:
    """Encodes on a thread of its own. `open_video_writer` makes one."""

    def __init__(self, path: Path, partial: Path, source: Video, audio: bool) -> None:
        self._path, self._arguments = path, (partial, source, audio)
        self._encoder: Mp4Encoder | None = None
        self._first: tuple[float, tuple[int, ...]] | None = None
        self._latest = -np.inf
        self._thread = ThreadPoolExecutor(1, "boxcull")
        self._pending: deque[Future[None]] = deque()

    def write(self, frame: Frame, picture: ImageLike) -> None:
        """Show a picture, such as `draw` gives, at the time of this frame."""
        if not isinstance(frame, Frame):
            raise TypeError("write takes the Frame first, for its time: write(frame, picture)")
        pixels = read_image(picture).copy_as("bgr")
        start, shape = self._first = self._first or (frame.time, pixels.shape)
        if pixels.shape != shape:
            raise ValueError(f"this picture has shape {pixels.shape}, and the first had {shape}")
        if frame.time <= self._latest:
            raise ValueError(f"frame {frame.number} comes too late: write each once, in order")
        self._latest = frame.time
        self._pending.append(self._thread.submit(self._add, pixels, frame, start))
        while len(self._pending) > _MOST_WAITING:
            with blaming(self._path):
                self._pending.popleft().result()

    def _add(self, pixels: Pixels, frame: Frame, start: float) -> None:
        self._encoder = self._encoder or Mp4Encoder(*self._arguments, pixels.shape, start)
        self._encoder.add(pixels, frame.time, frame.duration)

    def _close(self) -> bool:
        """Whether there is a video."""
        self._thread.shutdown()
        if self._encoder:
            self._encoder.close()
        for future in self._pending:
            future.result()
        return self._encoder is not None


@contextlib.contextmanager
def open_video_writer(
    path: PathLike, source: PathLike | Video, *, audio: bool = True
) -> Iterator[VideoWriter]:
    """Write an H.264 MP4 file with the timing and the sound of a source video.

    After an exception or Ctrl-C, the file is playable and holds the frames up to it.

    Args:
        path: The .mp4 file.
        source: The video that the frames come from.
        audio: Whether to keep its sound.
    """
    target, video = Path(path), source if isinstance(source, Video) else Video(source)
    if target.suffix.lower() != ".mp4":
        raise ValueError(f"{os.fspath(path)}: videos are written as MP4, so end the name in .mp4")
    check_outputs([target], [video.path])
    stopped: BaseException | None = None
    with replacing(target) as partial:
        writer = VideoWriter(target, partial, video, audio)
        try:
            yield writer
        except BaseException as error:
            stopped = error
        with blaming(target):
            has_frames = writer._close()
        if not has_frames:
            raise stopped or ValueError(f"no frame was written, so there is no {target}")
    if stopped:
        raise stopped
