"""The tiles, scales and flips that a job puts around its detector."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from boxcull.multiscale import MultiScale
from boxcull.tiling.tiled import Tiled
from boxcull.tiling.wrapping import Detect


class Views(NamedTuple):
    """The arguments of `Tiled` and of `MultiScale`. One that has none is not used."""

    tiled: Mapping[str, Any]
    scaled: Mapping[str, Any]

    def __bool__(self) -> bool:
        return bool(self.tiled or self.scaled)

    def around(self, detector: Detect) -> Detect:
        if self.tiled:
            detector = Tiled(detector, **self.tiled)
        return MultiScale(detector, **self.scaled) if self.scaled else detector
