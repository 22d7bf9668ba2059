"""The titles of the picture's panels."""

from typing import TYPE_CHECKING

import numpy as np

from boxcull.rules import ByClass
from boxcull.suppression.methods import Decaying, SoftNMS

if TYPE_CHECKING:
    from boxcull.explaining.facts import Explanation


def titles(facts: "Explanation") -> list[tuple[str, str]]:
    """A heading and a line of detail for each stage."""
    counts, rules = facts.counts, facts.rules
    passed = len(facts.candidates) - counts["low_score"]

    def dropped(**reasons: str) -> list[str]:
        return [f"{counts[fate]:,} {reason}" for fate, reason in reasons.items() if counts[fate]]

    filters = dropped(other_class="of other classes", max_candidates="over max_candidates")
    first = f"score above {_threshold(rules.score_threshold)}"
    if filters:
        first += f"; then {' and '.join(filters)} dropped (grey)"
    late = dropped(outside="outside the image", max_detections="over max_detections")
    last = f"{' and '.join(late)} dropped (grey)" if late else "the final detections"
    return [
        (f"{passed:,} passed the score filter", first),
        _suppression(facts),
        (f"{counts['kept']:,} kept", last),
    ]


def _suppression(facts: "Explanation") -> tuple[str, str]:
    rules, removed = facts.rules, facts.counts["suppressed"]
    method = rules.method
    if method == "none":
        return "No suppression", "it is turned off, or the model removes duplicates itself"
    scope = "across classes" if rules.class_agnostic else "within a class"
    rule = f"{facts.measure} above {_threshold(rules.iou_threshold)}, {scope}"
    if isinstance(method, Decaying):
        name = "soft" if isinstance(method, SoftNMS) else "matrix"
        lowered = np.count_nonzero(facts.by >= 0)
        heading = f"{lowered:,} lowered, {removed:,} of them too far to pass"
        return heading, f"{name}, {method.decay}: {rule}"
    return f"{removed:,} {'merged' if method == 'merge' else 'suppressed'}", f"{method}: {rule}"


def _threshold(threshold: float | ByClass) -> str:
    if not isinstance(threshold, ByClass):
        return f"{threshold:g}"
    values = [threshold.default, *threshold.values]
    return f"{min(values):g} to {max(values):g} by class"
