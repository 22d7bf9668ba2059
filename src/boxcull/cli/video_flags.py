"""The flags of `boxcull detect` that are for videos."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from boxcull.cli.failures import UsageError

_TRACKER = ("smoothing", "low_score", "bridge", "max_missed", "min_hits")
_Count = Annotated[int | None, Parameter(metavar="N")]
_Fraction = Annotated[float | None, Parameter(metavar="NUMBER")]
_BRIDGED_FRAMES = 3


@Parameter(name="*", group=Group("Video", sort_key=1.7))
@dataclass(frozen=True, kw_only=True)
class VideoFlags:
    """Frames and tracks.

    Args:
        stride: Take only every Nth frame. The tracker counts the frames that are taken.
        audio: Keep the sound in the video that --draw makes (yes).
        track: Give objects lasting ids and steady boxes.
        smoothing: With --track: from 0, which keeps each detection's own box, to 1 (0.5).
        low_score: With --track: scores down to this keep tracks going (0.1).
        bridge: With --track: show a track through this many frames with no detection (3, divided
            by --stride).
        max_missed: With --track: keep its id through this many (30).
        min_hits: With --track: show a new track once seen in this many frames in a row (2; with
            --stride, 1).
    """

    stride: _Count = None
    audio: bool | None = None
    track: Annotated[bool, Parameter(negative=(), show_default=False)] = False
    smoothing: _Fraction = None
    low_score: _Fraction = None
    bridge: _Count = None
    max_missed: _Count = None
    min_hits: _Count = None

    def apply_to(self, files: Sequence[Path]) -> bool:
        """Whether these are videos. If not, none of the flags may have been given."""
        from boxcull.batch.inputs import is_video

        others = [file for file in files if not is_video(file)]
        if others and len(others) < len(files):
            raise UsageError(f"{others[0]} is not a video: give videos and images separate runs")
        if others:
            for name, value in vars(self).items():
                if value is not getattr(VideoFlags, name):
                    cause = f"{_flag(name, value)} is for videos, and {others[0]} is none"
                    cure = f': name them, as "{others[0].as_posix()}/*.mp4"'
                    raise UsageError(cause + cure * others[0].is_dir())
        return bool(files) and not others

    def tracker_options(self) -> dict[str, Any]:
        given = {name: value for name in _TRACKER if (value := getattr(self, name)) is not None}
        if given and not self.track:
            raise UsageError(f"{_flag(next(iter(given)))} is for tracking: add --track")
        if not self.stride or self.stride < 2:
            return given
        # Between frames that far apart a fast object never meets itself, and would go unreported.
        return {"min_hits": 1, "bridge": _BRIDGED_FRAMES // self.stride} | given


def _flag(name: str, value: object = None) -> str:
    return f"--{'no-' * (value is False)}{name.replace('_', '-')}"
