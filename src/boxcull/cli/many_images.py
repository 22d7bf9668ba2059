"""`boxcull detect` on image files: the job, its journal, and what is said along the way."""

import contextlib
import logging
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import boxcull
from boxcull.batch.inputs import Inputs, Search
from boxcull.batch.jobs import Job, Outcome, Unreadable, run_job
from boxcull.batch.journal import Journal
from boxcull.batch.models import digest, model_files
from boxcull.cli.destinations import Destinations, Result, picture_folders
from boxcull.cli.explaining import Explainer
from boxcull.cli.failures import FAILED, UsageError, describe
from boxcull.cli.notes import counted, note
from boxcull.cli.progress import tracked
from boxcull.cli.values import files_behind
from boxcull.cli.views import ViewFlags
from boxcull.detector import Detector

if TYPE_CHECKING:
    from boxcull.batch.cluster import Cluster


@dataclass(frozen=True, kw_only=True)
class Request:
    """The command's flags."""

    model: str
    output: str | None
    format: str | None
    dataset: Path | None
    draw: str | None
    explain: str | None
    font: Path | None
    views: ViewFlags
    resume: bool
    scheduler: str | None
    options: dict[str, Any]


def detect_in_images(search: Search, request: Request) -> int:
    views, options = request.views.split(request.options)
    _check(request, bool(views))
    inputs = search.images(picture_folders(request.draw, request.explain))
    explainer, destinations = _destinations(request, inputs.paths, inputs.root)
    # They are the workers' providers, which this machine may lack.
    providers = options.pop("providers", None) if request.scheduler else None
    detector = Detector(request.model, **options)
    views.around(detector)  # Checks them before anything is written.
    for omission in search.omissions():
        note(omission)
    report = _Report(inputs, explainer)
    with contextlib.ExitStack() as stack:
        remaining, journal, output = inputs.paths, None, destinations.output
        if output and output.is_on_disk and (request.resume or len(remaining) > 1):
            job = _description(request, detector, destinations)
            journal = stack.enter_context(Journal(Path(output.path), output.is_folder, job))
            stack.enter_context(_offering_to_resume())
            remaining = journal.resume(remaining) if request.resume else remaining
        if done := len(inputs.paths) - len(remaining):
            note(f"Resuming after {done:,} of {counted(len(inputs.paths), 'image')}.")
        cluster = None
        if request.scheduler:
            cluster = stack.enter_context(_cluster(detector, request.scheduler, providers))
        work = Job(views, request.font, explainer is not None)
        outcomes = run_job(work, detector, remaining, destinations.pictures, cluster)
        shown = tracked(outcomes, "Detecting", len(remaining)) if len(remaining) > 1 else outcomes
        stack.callback(outcomes.close)
        results = stack.enter_context(contextlib.closing(report.results(shown)))
        destinations.deliver(results, journal)
        return report.end(journal)


class _Report:
    def __init__(self, inputs: Inputs, explainer: Explainer | None) -> None:
        self._inputs, self._explainer = inputs, explainer
        self._total, self._skipped = len(inputs.paths), 0

    def results(self, outcomes: Iterable[Outcome]) -> Generator[Result, None, None]:
        for outcome in outcomes:
            if isinstance(outcome, Unreadable):
                if self._total == 1:
                    raise outcome.error
                note(f"skipped: {describe(outcome.error)}")
                self._skipped += 1
                continue
            self._inputs.mark()
            if self._explainer and outcome.explanation:
                self._explainer.save(outcome.explanation, outcome.path)
            yield Result(str(outcome.path), outcome.detections, outcome.path, outcome.picture)
        if self._skipped == self._total:
            raise ValueError(f"none of the {self._total:,} images could be read")

    def end(self, journal: Journal | None) -> int:
        if not self._skipped:
            return 0
        share = f"{self._skipped:,} of {self._total:,}"
        cure = ": mend them, and add --resume to do only those" if journal else ""
        note(f"error: {share} images could not be read, and were skipped{cure}")
        if journal:
            journal.keep()
        return FAILED


def _check(request: Request, has_views: bool) -> None:
    if request.resume and request.output in (None, "-"):
        raise UsageError("--resume goes on with a file or a folder of results: add -o PATH")
    if request.scheduler == "":
        raise UsageError("--scheduler needs an address, such as tcp://10.0.0.5:8786")
    if request.scheduler and "threads" in request.options:
        raise UsageError("--threads is for this machine: start the workers with --nthreads instead")
    if request.explain is not None and has_views:
        raise UsageError("--explain shows one run of the model: leave out tiles, scales and flips")


def _destinations(
    request: Request, images: Sequence[Path], root: Path | None
) -> tuple[Explainer | None, Destinations]:
    draw, font, explainer = request.draw, request.font, None
    others = [Path(request.model), *files_behind(request.options)]
    if request.explain is not None:
        explainer = Explainer(request.explain, draw, font, images, others)
    return explainer, Destinations(
        request.output,
        draw,
        None if explainer and draw is None else font,
        images=images,
        other_inputs=others,
        format=request.format,
        dataset=request.dataset,
        root=root,
        resume=request.resume,
    )


def _description(request: Request, detector: Detector, to: Destinations) -> dict[str, object]:
    """All that the results depend on. Where the work is done is not part of it."""
    flags = request.options | vars(request.views) | {"threads": None}
    flags |= {"draw": request.draw, "explain": request.explain}
    flags |= {
        name: digest([path]) for name in ("dataset", "font") if (path := getattr(request, name))
    }
    assert isinstance(detector.model, Path)
    return {f"--{name.replace('_', '-')}": value for name, value in flags.items()} | {
        "--format": to.output and to.output.format,
        "the model": digest(model_files(detector.model).values()),
        "the layout of the images' folders": to.layout,
        "boxcull's version": boxcull.__version__,
    }


def _cluster(detector: Detector, address: str, providers: list[str] | None) -> "Cluster":
    from boxcull.batch.cluster import Cluster

    if not os.environ.get("BOXCULL_DEBUG"):  # Dask logs tracebacks for what we say in one line.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    cluster = Cluster(detector, address, providers)
    if not cluster.slots():
        note(f"Waiting for a worker: start one with `dask worker {address}`.")
    return cluster


@contextlib.contextmanager
def _offering_to_resume() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note("To go on from here, run the same command with --resume.")
        raise
