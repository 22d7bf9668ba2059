"""The methods that have settings, as values for `method=`."""

import numbers
from dataclasses import dataclass
from typing import Literal

Decay = Literal["gaussian", "linear"]

DEFAULT_IOU = 0.45
_DEFAULT_SIGMA = 0.5


@dataclass(frozen=True)
class Decaying:
    """A method that lowers the scores of overlapping candidates, and removes none by itself."""

    decay: Decay = "gaussian"
    sigma: float | None = None

    def __post_init__(self) -> None:
        if self.decay not in ("gaussian", "linear"):
            raise ValueError(f'decay must be "gaussian" or "linear", not {self.decay!r}')
        if self.sigma is None:
            return
        if self.decay == "linear":
            raise ValueError('sigma has no meaning for decay="linear": leave it out')
        is_number = isinstance(self.sigma, numbers.Real) and not isinstance(self.sigma, bool)
        if not is_number or not 1e-30 <= float(self.sigma) <= 1e30:  # float32 holds 1 / sigma.
            raise ValueError(f"sigma must be a number from 1e-30 to 1e30, not {self.sigma!r}")

    @property
    def steepness(self) -> float:
        """1 / sigma, or 0 for linear decay."""
        return 0.0 if self.decay == "linear" else 1 / float(self.sigma or _DEFAULT_SIGMA)

    @property
    def default_iou(self) -> float:
        """The overlap up to which nothing decays, unless the caller gives one."""
        return 0.0


@dataclass(frozen=True)
class SoftNMS(Decaying):
    """Soft-NMS (Bodla et al. 2017): each kept candidate lowers the scores of those it overlaps.

    Args:
        decay: "gaussian" multiplies by exp(-overlap² / sigma), and "linear" by 1 - overlap.
        sigma: 0.5 by default. Lower is harsher.
    """

    @property
    def default_iou(self) -> float:
        return DEFAULT_IOU if self.decay == "linear" else 0.0


@dataclass(frozen=True)
class MatrixNMS(Decaying):
    """Matrix NMS (SOLOv2, Wang et al. 2020), which takes the same settings as `SoftNMS`.

    A score falls by the harshest decay from any better candidate, eased by how much that one is
    overlapped itself.
    """
