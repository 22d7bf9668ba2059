"""How one setting does on some labelled images."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxcull.evaluation.counts import Counts, count_above
from boxcull.evaluation.evaluating import quoted
from boxcull.evaluation.outcome import Curve, Trial
from boxcull.evaluation.recording import LOW_SCORE, Recording
from boxcull.evaluation.report import measure
from boxcull.evaluation.search import SCORES, replay
from boxcull.evaluation.truth import Found, Truth

_RESAMPLES = 2000


class Sample(NamedTuple):
    recordings: Sequence[Recording]
    truth: Truth

    def trial(self, changes: dict[str, Any]) -> Trial:
        first = self.recordings[0]
        evaluation = measure(
            self.truth,
            replay(self.recordings, changes),
            self._every(changes),
            score_threshold=quoted(first.rules(**changes), first.steps.names),
            map_score_threshold=LOW_SCORE,
            notes=[],
        )
        return Trial(changes, evaluation)

    def curve(self, changes: dict[str, Any]) -> Curve:
        matches = self.truth.match(self._every(changes))
        found, right = count_above(matches.scores, (LOW_SCORE, *SCORES), matches.right * 1, 2).T
        found = found + right
        counts = Counts(right[found > 0], found[found > 0], self.truth.objects.sum())
        return Curve(counts.recall, counts.precision)

    def interval(self, changes: dict[str, Any], figure: str) -> tuple[float, float]:
        """A 95% interval for the gain in a figure, from a paired bootstrap over the images."""
        count = len(self.recordings)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)

        def resampled(options: dict[str, Any]) -> Any:
            matches = self.truth.match(replay(self.recordings, options))
            right = np.bincount(matches.images[matches.right], minlength=count)
            found = np.bincount(matches.images, minlength=count)
            objects = self.truth.objects.sum(axis=1)
            return getattr(Counts(draws @ right, draws @ found, draws @ objects), figure)

        low, high = np.quantile(resampled(changes) - resampled({}), (0.025, 0.975)).tolist()
        return low, high

    def _every(self, changes: dict[str, Any]) -> list[Found]:
        return replay(self.recordings, changes | {"score_threshold": LOW_SCORE})
