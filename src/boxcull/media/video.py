"""A video file's frames, one at a time."""

import contextlib
import itertools
import os
from collections.abc import Generator, Iterator
from typing import NamedTuple

from boxcull.concurrency import in_threads
from boxcull.media.containers import local_file, open_container, video_stream
from boxcull.media.decoding import Decoded, Decoder, rate_of
from boxcull.media.display import Display
from boxcull.media.images import Pixels


class Frame(NamedTuple):
    """One picture of a video.

    Attributes:
        image: BGR pixels, as a player shows them.
        number: Its place in the file, from 0. Frames that a stride passes over count too.
        time: When it appears, in seconds after the first.
        duration: The seconds until the next frame that is given, or until the video ends.
    """

    image: Pixels
    number: int
    time: float
    duration: float


class DamagedVideoError(ValueError):
    """Raised after the last frame that could be read."""


class Video:
    """The frames of a video file. Each loop reads it afresh, a few frames ahead on a thread.

    Args:
        path: A file on this machine.
        stride: Give only every so many frames, starting with the first.

    Attributes:
        rate: The file's frames a second; a typical figure where that varies.
        time_base: The unit of its time stamps, in seconds.
        expected_frames: About how many frames a loop gives, or None if the file does not tell.
    """

    def __init__(self, path: str | os.PathLike[str], *, stride: int = 1) -> None:
        if isinstance(stride, bool) or not hasattr(stride, "__index__") or stride < 1:
            raise ValueError(f"stride must be a whole number from 1 up, not {stride!r}")
        self.path, self.stride = local_file(path), int(stride)
        with open_container(self.path) as container:
            stream = video_stream(container, self.path)
            self.rate, self.time_base = rate_of(stream), stream.time_base
            count = stream.frames or round((container.duration or 0) / 1e6 * self.rate)
        self.expected_frames: int | None = -(-count // self.stride) or None

    def __iter__(self) -> Generator[Frame, None, None]:
        with contextlib.closing(self._frames()) as frames:
            ahead = in_threads(lambda _: next(frames, None), itertools.count(), 1)
            with contextlib.closing(ahead):
                while (frame := next(ahead)) is not None:
                    yield frame

    def _frames(self) -> Generator[Frame, None, None]:
        with open_container(self.path) as container:
            stream = video_stream(container, self.path)
            decoder, display = Decoder(container, stream), None
            chosen: Iterator[Decoded] = (d for d in decoder if d.number % self.stride == 0)
            for this, following in itertools.pairwise(itertools.chain(chosen, [None])):
                assert this is not None
                display = display or Display(this.picture, stream.sample_aspect_ratio)
                duration = (following.time if following else decoder.end) - this.time
                yield Frame(display(this.picture), this.number, float(this.time), float(duration))
            if damage := decoder.damage():
                raise DamagedVideoError(f"{str(self.path)!r} {damage}: get a new copy")

    def __repr__(self) -> str:
        return f"Video({str(self.path)!r}, stride={self.stride})"
