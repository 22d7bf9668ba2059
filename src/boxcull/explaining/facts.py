"""The fate of each candidate, as data and in words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from boxcull.arrays import Array, Floats, Indices
from boxcull.detections import Detections
from boxcull.names import printable
from boxcull.rules import Rules, by_row
from boxcull.suppression.methods import Decaying

if TYPE_CHECKING:
    from boxcull.drawing import Font
    from boxcull.media.images import ChannelOrder, ImageLike, Pixels

# In the order of the stages.
FATES = (
    "low_score",
    "other_class",
    "max_candidates",
    "suppressed",
    "outside",
    "max_detections",
    "kept",
)
_MEASURES = {"ios": "IoS", "mask": "mask IoU", "mask_ios": "mask IoS"}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What became of each candidate. Arrays have a value for each row of `candidates`.

    Attributes:
        candidates: Best first and unclipped, down to half the lowest score threshold.
        fates: "kept", or the stage that dropped it: "low_score", "other_class",
            "max_candidates", "suppressed", "outside" (the image) or "max_detections".
        by: The row that removed it, or that did most to lower its score; else -1.
        overlaps: Its overlap with that row, as suppression measured it; else NaN.
        final_scores: Its score once soft or matrix suppression was done with it.
        detections: What `postprocess` gives.
        kept: The row of each of `detections`.
        rules: The suppression options that applied.
    """

    candidates: Detections
    fates: Array
    by: Indices
    overlaps: Floats
    final_scores: Floats
    detections: Detections
    kept: Indices
    rules: Rules

    @property
    def counts(self) -> dict[str, int]:
        """How many candidates met each fate."""
        return {fate: int(np.count_nonzero(self.fates == fate)) for fate in FATES}

    @property
    def measure(self) -> str:
        """The name of the overlap that suppression went by."""
        overlap = self.rules.overlap
        if not isinstance(overlap, str):
            return "OKS"
        rotated = "" if self.candidates.rotated_boxes is None or "mask" in overlap else "rotated "
        return rotated + _MEASURES.get(overlap, overlap.upper().replace("IOU", "IoU"))

    def at(self, x: float, y: float) -> list[int]:
        """The rows whose upright boxes hold this point, best first."""
        boxes = self.candidates.boxes
        holds = ((boxes[:, :2] <= (x, y)) & (boxes[:, 2:] >= (x, y))).all(axis=1)
        return np.flatnonzero(holds).tolist()

    def why(self, row: int) -> str:
        """One candidate's fate, as a sentence."""
        rules, fate, other = self.rules, self.fates[row], self.by[row]
        floor, limit = (
            np.ravel(by_row(threshold, self.candidates.class_ids[[row]]))[0]
            for threshold in (rules.score_threshold, rules.iou_threshold)
        )
        ending = {
            "low_score": f"is not above the score threshold of {floor:g}",
            "other_class": "is not among the classes asked for",
            "max_candidates": f"is not among the best {rules.max_candidates} (max_candidates)",
            "suppressed": f"is no longer above the score threshold of {floor:g}",
            "outside": "has no area inside the image",
            "max_detections": f"is not among the best {rules.max_detections} (max_detections)",
            "kept": "is kept",
        }[fate]
        if other >= 0:
            cause = f"{self._name(other)}, at {self.measure} {self.overlaps[row]:.3f}"
            if isinstance(rules.method, Decaying):
                ending = f"fell to {self.final_scores[row]:.3f}, mostly for {cause}, and {ending}"
            else:
                verb = "merged into" if rules.method == "merge" else "suppressed by"
                ending = f"was {verb} {cause}, which is above {limit:g}"
        return f"{self._name(row)} {ending}"

    def to_dict(self) -> dict[str, Any]:
        """The counts and the candidates, ready for `json.dumps`."""
        rows = [
            candidate._asdict()
            | {
                "fate": str(self.fates[row]),
                "by": int(self.by[row]) if self.by[row] >= 0 else None,
                "overlap": float(self.overlaps[row]) if self.by[row] >= 0 else None,
                "final_score": float(self.final_scores[row]),
            }
            for row, candidate in enumerate(self.candidates)
        ]
        return {"counts": self.counts, "candidates": rows}

    def draw(
        self,
        image: "ImageLike | None" = None,
        *,
        channel_order: "ChannelOrder" = "bgr",
        font: "Font | None" = None,
    ) -> "Pixels":
        """The stages side by side, on the image or else on grey, as a uint8 array."""
        from boxcull.explaining.picture import picture

        return picture(self, image, channel_order, font)

    def _name(self, row: int) -> str:
        (one,) = self.candidates[int(row)]
        return f"{printable(one.label)} {one.score:.3f} (row {row})"

    def __repr__(self) -> str:
        counts = ", ".join(f"{fate}={count}" for fate, count in self.counts.items() if count)
        return f"Explanation({counts})"
