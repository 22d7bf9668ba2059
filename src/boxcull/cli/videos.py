"""`boxcull detect` on video files."""

import contextlib
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import boxcull
from boxcull.batch.inputs import Search
from boxcull.cli.destinations import Destinations, Output
from boxcull.cli.failures import FAILED, UsageError, describe
from boxcull.cli.many_images import Request
from boxcull.cli.notes import counted, note
from boxcull.cli.progress import tracked
from boxcull.cli.table import print_table
from boxcull.cli.values import files_behind
from boxcull.cli.video_flags import VideoFlags
from boxcull.formats.files import Writer, open_writer
from boxcull.formats.records import Record
from boxcull.formats.table import require_frames
from boxcull.formats.writing import check_outputs
from boxcull.media.video import DamagedVideoError, Video
from boxcull.tiling.wrapping import Detect
from boxcull.videos import detect_video, open_video_writer

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def detect_in_videos(search: Search, request: Request, flags: VideoFlags) -> int:
    paths = list(dict.fromkeys(search.named))
    views, options = request.views.split(request.options)
    tracking = flags.tracker_options()
    _check(request, flags)
    films = {} if request.draw is None else _film_paths(request.draw, paths)
    output = _checked_output(request, paths, list(films.values()))
    videos = [Video(path, stride=1 if flags.stride is None else flags.stride) for path in paths]
    detector: Detect = views.around(boxcull.Detector(request.model, **options))
    if flags.track:
        detector = boxcull.Tracked(detector, **tracking)
    for omission in search.omissions():
        note(omission)
    run = _Run(detector, request.font, flags.audio is not False)
    with contextlib.ExitStack() as stack:
        stack.enter_context(run.stopping_between_frames())
        writer = output and stack.enter_context(open_writer(output.target, output.format))
        for video in videos:
            run.take(video, writer, films.get(video.path))
            if run.interrupted:
                break
        if not run.frames:  # Nothing takes an older file's place.
            raise KeyboardInterrupt if run.interrupted else run.damage[0]
    if output and output.is_on_disk:
        found = f"{counted(run.detections, 'detection')} in {counted(run.frames, 'frame')}"
        note(f"Wrote {found} to {output.path}")
    for error in run.damage:
        note(f"error: {describe(error)}")
    if run.interrupted:
        raise KeyboardInterrupt
    return FAILED if run.damage else 0


@dataclass
class _Run:
    detector: Detect
    font: Path | None
    audio: bool
    frames: int = 0
    detections: int = 0
    interrupted: bool = False
    damage: list[DamagedVideoError] = field(default_factory=list)

    def take(self, video: Video, writer: Writer | None, film_path: Path | None) -> None:
        before = self.frames
        try:
            with contextlib.ExitStack() as stack:
                film = film_path and stack.enter_context(
                    open_video_writer(film_path, video, audio=self.audio)
                )
                pairs = stack.enter_context(contextlib.closing(detect_video(video, self.detector)))
                for frame, found in tracked(pairs, video.path.name, video.expected_frames):
                    if film:
                        film.write(frame, boxcull.draw(frame.image, found, font=self.font))
                    if writer:
                        writer.write(Record(video.path, found, frame.number, frame.time))
                    elif not film:
                        print_table(
                            f"{video.path}, frame {frame.number}, {frame.time:.2f} s", found
                        )
                    self.frames += 1
                    self.detections += len(found)
                    if self.interrupted:
                        break
        except DamagedVideoError as error:
            self.damage.append(error)
        if film_path and self.frames > before:
            note(f"Drew {counted(self.frames - before, 'frame')} in {film_path}")

    @contextlib.contextmanager
    def stopping_between_frames(self) -> Iterator[None]:
        """So that every output is finished, with the same frames. A second signal does not wait."""

        def stop(*_: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = True

        previous = [signal.signal(number, stop) for number in _SIGNALS]
        try:
            yield
        finally:
            for number, handler in zip(_SIGNALS, previous, strict=True):
                signal.signal(number, handler)


def _check(request: Request, flags: VideoFlags) -> None:
    for name in ("explain", "dataset", "resume", "scheduler"):
        if getattr(request, name) not in (None, False):
            raise UsageError(f"--{name} is for images, not for videos: leave it out")
    if request.draw is None and request.font:
        raise UsageError("--font is for the drawn video: add --draw FILE.mp4")
    if request.draw is None and flags.audio is not None:
        raise UsageError("--audio and --no-audio are for the drawn video: add --draw FILE.mp4")


def _checked_output(request: Request, videos: list[Path], films: list[Path]) -> Output | None:
    path, format = request.output, request.format
    suffix = Path(path or "").suffix.lower()
    if suffix == ".mp4":
        raise UsageError(f"-o {path}: name a .jsonl, .csv or .txt file, and use --draw for a video")
    if format is None:
        format = "jsonl" if path == "-" else "mot" if suffix == ".txt" else None
    fonts = [request.font] if request.font else []
    inputs = [*videos, *fonts, Path(request.model), *files_behind(request.options)]
    output = Destinations(path, None, None, images=[], other_inputs=[], format=format).output
    if output is None:
        check_outputs(films, inputs)
        return None
    require_frames(output.format)
    if output.format == "mot" and len(videos) > 1:
        raise UsageError("MOTChallenge text holds one video: for several, write .jsonl or .csv")
    output.check(films, inputs)
    return output


def _film_paths(draw: str, videos: list[Path]) -> dict[Path, Path]:
    """Where each video is drawn."""
    target = Path(draw)
    is_folder = target.is_dir() or draw.endswith(("/", os.sep)) or not target.suffix
    if is_folder and draw not in ("", "-"):
        films = {video: target / f"{video.stem}.mp4" for video in videos}
        owners: dict[str, Path] = {}
        for video, film in films.items():
            if (owner := owners.setdefault(film.name.casefold(), video)) is not video:
                raise UsageError(
                    f"{owner} and {video} would both be drawn as {film}: rename one, "
                    "or draw them into separate folders"
                )
        return films
    if target.suffix.lower() != ".mp4":
        raise UsageError(f"--draw {draw}: end it in .mp4, or in / for a folder")
    if len(videos) > 1:
        raise UsageError(f"--draw {draw} is one file, for {len(videos)} videos: name a folder")
    return {videos[0]: target}
