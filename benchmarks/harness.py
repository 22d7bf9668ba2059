"""Times boxcull and its peers on the same inputs, in turns, after checking that they agree."""

import gc
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from benchmarks.agreement import DisagreementError
from benchmarks.results import Figure, Result
from benchmarks.settings import Settings

OURS = "boxcull"
# A peer this many times behind the fastest, on a pass this long, is not timed again.
_FAR_BEHIND, _LONG_PASS = 3.0, 0.2


@dataclass(frozen=True)
class Contender:
    """One way of doing the work. Only `call` is timed."""

    call: Callable[..., Any]
    prepare: Callable[[Any], tuple]
    """From an input to the arguments of `call`, in the form that it likes best."""
    read: Callable[[Any], Any] = lambda answer: answer
    """From what `call` returns to the form in which results are compared."""


@dataclass(frozen=True)
class Work:
    inputs: Sequence[Any]
    ours: Contender
    peers: Mapping[str, Contender]
    compare: Callable[[Any, Any, Any, str], set[str]]
    """Given an input, our result, a peer's and its name: the causes of harmless differences.

    It raises DisagreementError for any other difference.
    """
    yardsticks: Mapping[str, Contender] = field(default_factory=dict)
    """Floors, such as reading the input once. They are timed but give no result."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Target:
    """How many times faster than a peer (the fastest, if none is named) boxcull should be.

    Against a yardstick, it is the most that boxcull should take, as a multiple of that.
    """

    must: float | None = None
    goal: float | None = None
    against: str | None = None


@dataclass(frozen=True)
class Race:
    """A row that sets boxcull against its peers."""

    build: Callable[[Settings], Work]
    targets: Sequence[Target]

    def __call__(self, settings: Settings) -> Result:
        work = self.build(settings)
        entrants = {OURS: work.ours, **work.peers, **work.yardsticks}
        passes = {
            name: (entrant.call, [entrant.prepare(given) for given in work.inputs])
            for name, entrant in entrants.items()
        }
        seconds, differences = _check(work, passes)
        cutoff = max(_FAR_BEHIND * min(seconds.values(), default=0), _LONG_PASS / len(work.inputs))
        named = {target.against for target in self.targets}
        close = {n: p for n, p in passes.items() if seconds.get(n, 0) <= cutoff or n in named}
        seconds |= time_in_turns(close, settings.seconds)
        figures = []
        for target in self.targets:
            against = target.against or min(work.peers, key=seconds.__getitem__)
            at_most = against in work.yardsticks
            ratio = seconds[against] / seconds[OURS]
            value = 1 / ratio if at_most else ratio
            figures.append(Figure(value, target.must, target.goal, at_most, against=against))
        return Result(figures, seconds, [*work.notes, *differences])


Pass = tuple[Callable[..., Any], Sequence[tuple]]


def time_in_turns(passes: Mapping[str, Pass], seconds: float) -> dict[str, float]:
    """Seconds a call: the median over rounds in which each makes one pass over its inputs."""
    samples: dict[str, list[float]] = {name: [] for name in passes}
    began, rounds = perf_counter(), 0
    gc.disable()
    try:
        # Three rounds at least, unless they are very slow.
        while perf_counter() - began < seconds * (1 if rounds >= 3 else 2):
            rounds += 1
            for name, (call, inputs) in passes.items():
                start = perf_counter()
                for arguments in inputs:
                    call(*arguments)
                samples[name].append((perf_counter() - start) / len(inputs))
    finally:
        gc.enable()
    return {name: statistics.median(times) for name, times in samples.items()}


def _check(work: Work, passes: Mapping[str, Pass]) -> tuple[dict[str, float], list[str]]:
    """Compare every peer's result on every input. Gives their times, and harmless differences."""
    expected = [work.ours.read(work.ours.call(*arguments)) for arguments in passes[OURS][1]]
    seconds = dict.fromkeys(work.peers, 0.0)
    differing: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, peer in work.peers.items():
        for index, arguments in enumerate(passes[name][1]):
            start = perf_counter()
            answer = peer.call(*arguments)
            seconds[name] += (perf_counter() - start) / len(expected)
            given, theirs = work.inputs[index], peer.read(answer)
            try:
                for cause in work.compare(given, expected[index], theirs, name):
                    differing[cause][name] += 1
            except DisagreementError as error:
                raise DisagreementError(f"against {name} on input {index}: {error}") from None
    return seconds, [
        f"{cause}: {', '.join(f'{name} on {n}' for name, n in counts.items())} "
        f"of {len(expected)} inputs"
        for cause, counts in sorted(differing.items())
    ]
