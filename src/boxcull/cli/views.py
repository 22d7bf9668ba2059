"""The flags for tiles, scales and flips."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from boxcull.cli import values
from boxcull.cli.failures import UsageError
from boxcull.cli.flags import spelled

if TYPE_CHECKING:
    from boxcull.batch.views import Views

_GROUP = Group("Small objects and huge images", sort_key=1.5)
# The options that say which detections are one object hold between views as within one.
_SHARED = ("iou_threshold", "class_agnostic")


def _parse_indices(text: str) -> list[int]:
    items = values.parse_list(text)
    if not all(item.isdecimal() for item in items):
        raise ValueError(f"{text!r} is not a list of keypoints' numbers: write 0,2,1")
    return list(map(int, items))


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class ViewFlags:
    """Tiles, scales and flips.

    Args:
        tile: Run on overlapping tiles of this size, and merge. A TIFF is read piece by piece.
        tile_overlap: The least that tiles overlap: a share of a tile below 1, else pixels (0.2).
        whole_image: With tiles, also run on the whole image, for large objects (yes).
        scales: Run at these enlargements, such as 1,1.25,1.6, and merge.
        flip: Also run on the mirror image.
        keypoint_mirror: For a flip: each keypoint's left or right twin, counted from 0 (COCO's).
        merge: For scales and flips: keep the best of each object, or average them (nms).
    """

    tile: Annotated[list[str] | None, spelled("SIDE|HxW", values.parse_shape)] = None
    tile_overlap: Annotated[float | None, Parameter(metavar="NUMBER")] = None
    whole_image: bool | None = None
    scales: Annotated[list[str] | None, spelled("A,B", values.parse_numbers)] = None
    flip: Annotated[bool, Parameter(negative=(), show_default=False)] = False
    keypoint_mirror: Annotated[list[str] | None, spelled("A,B", _parse_indices)] = None
    merge: Literal["nms", "fuse"] | None = None

    def split(self, options: Mapping[str, Any]) -> tuple["Views", dict[str, Any]]:
        """The views, and the options that are left for the detector inside them."""
        from boxcull.batch.views import Views

        self._check(options)
        inner = dict(options)
        shared = {name: inner[name] for name in _SHARED if name in inner}
        tiled: dict[str, Any] = {}
        scaled: dict[str, Any] = {}
        if self.tile:
            tiled = shared | self._given("tile_overlap", "whole_image") | {"tile_shape": self.tile}
        if self.scales or self.flip:
            scaled = shared | self._given("flip", "keypoint_mirror", "merge")
            scaled["scales"] = self.scales or [1.0]
            if "overlap" in inner:
                scaled["overlap"] = inner["overlap"]
        if (outermost := scaled or tiled) and "max_detections" in inner:
            outermost["max_detections"] = inner.pop("max_detections")
        return Views(tiled, scaled), inner

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _check(self, options: Mapping[str, Any]) -> None:
        if not self.tile and self.tile_overlap is not None:
            raise UsageError("--tile-overlap is for tiles: add --tile SIDE")
        if not self.tile and self.whole_image is not None:
            flag = "--whole-image" if self.whole_image else "--no-whole-image"
            raise UsageError(f"{flag} is for tiles: add --tile SIDE")
        if self.keypoint_mirror and not self.flip:
            raise UsageError("--keypoint-mirror is for a flip: add --flip")
        if self.merge and len(self.scales or ()) < 2 and not self.flip:
            raise UsageError("--merge is for several views: add --flip, or --scales such as 1,1.6")
        if (self.scales or self.flip) and options.get("method", "greedy") not in (
            "greedy",
            "merge",
        ):
            raise UsageError(
                "merging scales or flips would remove the overlaps that this --method keeps: "
                "leave one of them out"
            )
