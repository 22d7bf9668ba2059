"""Frames into an H.264 MP4 file that browsers play."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from boxcull.extras import requires
from boxcull.media.containers import address, open_container
from boxcull.media.display import ACCURATE
from boxcull.media.images import Pixels
from boxcull.media.sound import Soundtrack
from boxcull.media.video import Video

with requires("video"):
    import av
    from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

# Without B-frames, packets come in the order of showing, and each can be told its duration.
_X264 = {"preset": "superfast", "crf": "21", "bf": "0"}
_BT709 = 1  # The same number for the matrix, the primaries and the transfer curve.
# MP4 has 32 bits for a frame's duration.
_FINEST_TICK = Fraction(1, 90_000)
_SECONDS_BETWEEN_KEY_FRAMES = 5


class Mp4Encoder:
    """The file begins at the source's time `start`, and is playable once it has been closed."""

    def __init__(
        self, path: Path, source: Video, audio: bool, shape: tuple[int, ...], start: float
    ) -> None:
        self._start = start
        self._shape, self._tick = shape, max(source.time_base, _FINEST_TICK)
        self._durations: dict[int, int] = {}
        self._latest = -1
        self._reformatter = VideoReformatter()
        self._sound: Soundtrack | None = None
        self._failure: OSError | None = None
        with contextlib.ExitStack() as opened:
            self._output = opened.enter_context(
                av.open(address(path), "w", "mp4", container_options={"movflags": "+faststart"})
            )
            self._stream = self._add_stream(source.rate / source.stride)
            if audio:
                container = opened.enter_context(open_container(source.path))
                self._sound = Soundtrack(container, source.path, self._output, start)
            self._opened = opened.pop_all()

    def add(self, image: Pixels, time: float, duration: float) -> None:
        time -= self._start
        height, width = image.shape[:2]
        if height % 2 or width % 2:
            image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        picture = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(image, "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=ACCURATE,
            threads=1,
        )
        self._latest = max(round(time / self._tick), self._latest + 1)
        picture.pts, picture.time_base = self._latest, self._tick
        self._durations[self._latest] = max(round(duration / self._tick), 1)
        with self._writing():
            self._encode(picture)
            if self._sound:
                self._sound.write_until(time + duration)

    def close(self) -> None:
        with self._opened, self._writing():
            self._encode(None)
            if self._sound:
                self._sound.finish()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failed write, as on a full disk, FFmpeg may crash on the next."""
        if self._failure:
            raise self._failure
        try:
            yield
        except OSError as error:
            self._failure = error
            raise

    def _add_stream(self, rate: Fraction) -> Any:
        stream: Any = self._output.add_stream("libx264", rate.limit_denominator(65_535), _X264)
        context = stream.codec_context
        # With colour at half the resolution, H.264 has only even sizes.
        context.height, context.width = (side + side % 2 for side in self._shape[:2])
        context.pix_fmt, context.color_range = "yuv420p", ColorRange.MPEG
        context.colorspace = context.color_primaries = context.color_trc = _BT709
        context.time_base = stream.time_base = self._tick
        context.gop_size = max(round(rate * _SECONDS_BETWEEN_KEY_FRAMES), 1)
        context.thread_type = "FRAME"
        return stream

    def _encode(self, picture: Any) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._durations.pop(packet.pts)
            self._output.mux(packet)
