"""A stream's pictures with their numbers and times, and whatever was wrong with it."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from boxcull.extras import requires

with requires("video"):
    import av

_USUAL_RATE = 25
# Muxers round a file's length, and differ on whether its last frame counts.
_SLACK_FRAMES, _SLACK_SECONDS = 2, Fraction(1, 10)


class Decoded(NamedTuple):
    picture: Any
    number: int
    time: Fraction


class Decoder:
    """One pass over a stream, which goes on past what it cannot decode.

    Attributes:
        origin: The first frame's time stamp, in seconds. Times count from it.
        end: The time at which the latest frame ends.
    """

    def __init__(self, container: Any, stream: Any) -> None:
        self._container, self._stream = container, stream
        self._step = 1 / rate_of(stream)
        self._kind = container.format.name.split(",")[0]
        self._count = 0
        self._reached = self.origin = self.end = Fraction(0)
        self._first_fault: tuple[int, Fraction] | None = None
        self._last_number: int | None = None

    def __iter__(self) -> Iterator[Decoded]:
        time_base, shift, time = self._stream.time_base, Fraction(0), Fraction(-1)
        for picture in self._pictures():
            # AVI stamps frames in the order of decoding only.
            ticks = picture.dts if self._kind == "avi" else picture.pts
            stamp = self.end + shift if ticks is None else ticks * time_base
            if self._last_number is None:
                self.origin = shift = stamp
            elif stamp - shift <= time:  # The clock started again, as in joined recordings.
                shift = stamp - self.end
            if picture.is_corrupt:
                self._note_fault()
            time = stamp - shift
            self.end = time + ((picture.duration or 0) * time_base or self._step)
            self._last_number = self._count
            self._count += 1
            yield Decoded(picture, self._last_number, time)

    def damage(self) -> str | None:
        """Once the pass is over: what was wrong, to follow the file's name."""
        if self._last_number is None:
            return "has no frame that can be decoded"
        stop = f"reading stopped after frame {self._last_number}, at {float(self.end):.2f} s"
        promised = self._promised_end()
        if self._reached + _SLACK_FRAMES * self._step + _SLACK_SECONDS < promised:
            return f"is cut short: {stop} of {float(promised):.2f} s"
        if self._first_fault is None:
            return None
        number, time = self._first_fault
        return f"is damaged, first near frame {number}, at {float(time):.2f} s; {stop}"

    def _pictures(self) -> Iterator[Any]:
        context = self._stream.codec_context
        context.thread_type = "AUTO"
        for packet in self._packets():
            try:
                yield from context.decode(packet)
            except av.FFmpegError:
                self._note_fault()
                self._count += 1  # So that later frames keep their numbers.

    def _packets(self) -> Iterator[Any]:
        try:
            for packet in self._container.demux():
                is_ours = packet.stream_index == self._stream.index
                ticks = packet.dts if packet.pts is None else packet.pts
                # Matroska gives one length for all its streams.
                if ticks is not None and (is_ours or self._kind == "matroska"):
                    end = (ticks + (packet.duration or 0)) * packet.time_base
                    self._reached = max(self._reached, end)
                if is_ours and packet.size:
                    if packet.is_corrupt:
                        self._note_fault()
                    yield packet
        except av.FFmpegError:
            self._note_fault()
        yield None  # For the frames that the decoder still holds.

    def _note_fault(self) -> None:
        self._first_fault = self._first_fault or (self._count, self.end)

    def _promised_end(self) -> Fraction:
        """By the header. Other containers have only an estimate from what is left of them."""
        stream = self._stream
        if self._kind == "matroska":
            return Fraction(self._container.duration or 0, av.time_base)
        ticks = {"mov": stream.duration, "avi": stream.frames}.get(self._kind)
        return Fraction((ticks or 0) * stream.time_base)


def rate_of(stream: Any) -> Fraction:
    return Fraction(stream.guessed_rate or stream.average_rate or _USUAL_RATE)
