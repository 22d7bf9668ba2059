"""What a job has finished so far, kept beside its output until every image is done.

A line of JSON describes the job, and one follows for each image. A resumed job writes the output
again from these lines, so that every format can be resumed and none has to be read back.
A run that skipped images ends with a line on the output that it left.
"""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from boxcull.detections import Detections
from boxcull.formats.records import Record
from boxcull.formats.writing import append_whole, blaming

_FLOAT_COLUMNS = ("boxes", "scores", "keypoints", "rotated_boxes")


def journal_path(output: Path, is_folder: bool) -> Path:
    return output / ".boxcull-resume" if is_folder else output.with_name(f".{output.name}.resume")


class Journal:
    """Use it in a `with` block. One that ends well removes the file, unless `keep` was called.

    Args:
        output: The job's file or folder of results.
        is_folder: Which of the two it is.
        job: By name, whatever must be the same when the job is resumed.

    Attributes:
        continues: Whether the output that is there now was begun by this job.
    """

    def __init__(self, output: Path, is_folder: bool, job: Mapping[str, object]) -> None:
        self._output, self._path = output, journal_path(output, is_folder)
        self._job = json.loads(json.dumps(job, default=repr))
        self._names: object = None
        self._end = self._count = 0
        self.continues = self._is_kept = self._has_written = False

    def __enter__(self) -> "Journal":
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("a+b")
        if not _lock(self._file):
            self._file.close()
            raise ValueError(f"another run is writing {self._output}: wait for it, or stop it")
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with contextlib.suppress(OSError):  # On a full disk, the first error says it all.
            self._file.close()
        if (failure is None and not self._is_kept) or not self._path.stat().st_size:
            self._path.unlink(missing_ok=True)

    def resume(self, images: Sequence[Path]) -> list[Path]:
        """Take up what an earlier run left, and give the images that remain."""
        lines = self._lines()
        header = next(lines, None)
        if header is None or header.keys() != {"job", "output"}:
            self._require_no_output()
            return list(images)
        before = header["job"]
        if changed := [
            name for name in before | self._job if before.get(name) != self._job.get(name)
        ]:
            raise self._refusal(f"{' and '.join(changed)} changed")
        remaining = {path.as_posix(): path for path in images}
        self._end, replaceable = self._file.tell(), header["output"]
        for entry in lines:
            self._end = self._file.tell()
            if "output" in entry:
                replaceable = entry["output"]
                continue
            path = remaining.pop(entry["path"], None)
            if path is None or not path.exists():
                raise self._refusal(f"{entry['path']} is no longer among the images")
            if path.stat().st_size != entry["bytes"]:
                raise self._refusal(f"{entry['path']} changed")
            self._count += 1
        self.continues = self._output.is_dir() or self._stamp() not in (None, replaceable)
        return list(remaining.values())

    def around(self, records: Iterable[Record]) -> Iterator[Record]:
        """Those that `resume` found, and then these, each entered before it is passed on."""
        yield from self._replay()
        for record in records:
            self._add(Path(record.path or ""), record.detections)
            yield record

    def keep(self) -> None:
        """For the images that were skipped. The output is closed, so it will be written anew."""
        self._write({"output": self._stamp()})
        self._is_kept = True

    def _replay(self) -> Iterator[Record]:
        lines, names = (entry for entry in self._lines() if "output" not in entry), None
        for _, entry in zip(range(self._count), lines, strict=False):
            fields = entry["detections"]
            names = fields.setdefault("class_names", names)
            exact = {name: np.array(*column) for name, column in entry["exact"].items()}
            yield Record(entry["path"], Detections.from_dict(fields).replace(**exact))

    def _add(self, image: Path, detections: Detections) -> None:
        fields = detections.to_dict()
        if not self._end:
            self._write({"job": self._job, "output": self._stamp()})
        previous, self._names = self._names, fields["class_names"]
        if previous == self._names:
            del fields["class_names"]
        # With their precision, which decides how numbers are spelled in the output.
        columns = ((name, getattr(detections, name)) for name in _FLOAT_COLUMNS)
        exact = {n: (c.tolist(), c.dtype.name) for n, c in columns if c is not None and len(c)}
        size = image.stat().st_size
        self._write({"path": image.as_posix(), "bytes": size, "detections": fields, "exact": exact})

    def _write(self, entry: object) -> None:
        line = json.dumps(entry).encode() + b"\n"
        if not self._has_written:  # Until now, a run that failed has cost an earlier one nothing.
            self._file.seek(self._end)
            self._file.truncate()
            self._has_written = True
        # Past the buffer, so that a line that does not fit can be taken back.
        with blaming(self._output):
            self._file.raw.seek(self._end)
            append_whole(cast(BinaryIO, self._file.raw), line)
        self._end += len(line)

    def _lines(self) -> Iterator[Any]:
        """Up to the first that a kill or a power cut tore."""
        self._file.seek(0)
        for line in self._file:
            try:
                entry = json.loads(line)
            except ValueError:
                return
            if not (line.endswith(b"\n") and isinstance(entry, dict)):
                return
            yield entry

    def _stamp(self) -> list[int] | None:
        """Tells an older output, which this job is to replace, from its own."""
        if not self._output.is_file():
            return None
        status = self._output.stat()
        return [status.st_size, status.st_mtime_ns]

    def _require_no_output(self) -> None:
        output = self._output
        if output.is_file() or any(not path.name.startswith(".") for path in output.glob("*")):
            raise ValueError(
                f"{output} is there, but no job on it is unfinished, so there is nothing to "
                "resume: to run the job anew, move it away or leave --resume out"
            )

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"cannot resume {self._output}, since {cause}: run the job as it was begun, "
            "or leave --resume out to start again"
        )


def _lock(file: BinaryIO) -> bool:
    """False if another process holds it. The lock ends with its process, however that ends."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Some network disks have no locks.
            return not isinstance(error, BlockingIOError)
    return True
