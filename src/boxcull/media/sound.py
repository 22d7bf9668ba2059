"""A video's sound, carried into an MP4 file in step with the frames."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from boxcull.extras import requires
from boxcull.media.containers import open_container, video_stream
from boxcull.media.decoding import Decoder

with requires("video"):
    import av

_PLAYED_BY_BROWSERS = ("aac", "mp3")
_SAMPLE_RATE = 48_000
# Seconds before the first frame that a decoder needs, and that a player does not play.
_LEAD = 0.1


class Soundtrack:
    """The source's main audio stream: copied if browsers play it, and else encoded as AAC."""

    def __init__(self, source: Any, path: Path, output: Any, start: float) -> None:
        self._output = output
        self._waiting: Any = None
        self._copied = True
        self._packets: Iterator[Any] = iter(())
        stream = source.streams.best("audio")
        if stream is None or stream.codec_context is None or not stream.codec_context.sample_rate:
            return
        self._origin = _first_stamp(path) + Fraction(start)
        self._copied = stream.codec_context.codec.canonical_name in _PLAYED_BY_BROWSERS
        if self._copied:
            self._target = output.add_stream_from_template(stream, opaque=True)
        else:
            layout = "mono" if stream.codec_context.channels == 1 else "stereo"
            self._target = output.add_stream("aac", _SAMPLE_RATE, layout=layout)
        self._packets = self._in_order(source.demux(stream))

    def write_until(self, time: float) -> None:
        while packet := self._waiting or next(self._packets, None):
            if packet.pts * packet.time_base >= time:
                self._waiting = packet
                return
            self._waiting = None
            self._output.mux(self._converted(packet))

    def finish(self) -> None:
        if not self._copied:
            self._output.mux(self._target.encode(None))

    def _in_order(self, packets: Iterator[Any]) -> Iterator[Any]:
        """On the frames' clock. Damage is for the pass over the frames to report."""
        latest = -_LEAD
        with contextlib.suppress(av.FFmpegError):
            for packet in packets:
                if packet.size and packet.pts is not None:
                    packet.pts = packet.dts = packet.pts - round(self._origin / packet.time_base)
                    if packet.pts * packet.time_base > latest:
                        latest = packet.pts * packet.time_base
                        yield packet

    def _converted(self, packet: Any) -> list[Any]:
        if self._copied:
            packet.stream = self._target
            return [packet]
        try:
            return [each for sound in packet.decode() for each in self._target.encode(sound)]
        except av.InvalidDataError:
            return []


def _first_stamp(path: Path) -> Fraction:
    with open_container(path) as container:
        decoder = Decoder(container, video_stream(container, path))
        next(iter(decoder), None)
        return decoder.origin
