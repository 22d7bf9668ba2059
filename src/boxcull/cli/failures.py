"""Every failure as one line, with the cause and the cure in the command line's own words."""

import errno
import os
import re
import signal
import sys
from collections.abc import Callable

from boxcull.cli.notes import note
from boxcull.options import DecodingOptions

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_CURES = {
    errno.ENOENT: "check the path",
    errno.ENOTDIR: "part of the path is a file, so choose another",
    errno.EISDIR: "name a file",
    errno.EACCES: "check the permissions, or choose another path",
    errno.EROFS: "choose another path",
    errno.ENOSPC: "free some space, or write to another disk",
    errno.EFBIG: "raise the limit on a file's size, or write to another disk",
    errno.EDQUOT: "free some space, or write to another disk",
}
_OPTIONS = (
    *DecodingOptions.__annotations__,
    *("providers", "threads", "resize", "model_channel_order", "mean", "scale"),
    *("input_quantization", "tile_overlap", "keypoint_mirror", "scales"),
    *("stride", "smoothing", "low_score", "bridge", "max_missed", "min_hits"),
)
_SHARED = "|".join(_OPTIONS)
_COMPOUND = "|".join(name for name in _OPTIONS if "_" in name)
# Names such as "classes" and "head" are English too. They stand for an option only before "=",
# or as the subject of the message.
_OPTION_IN_PROSE = re.compile(
    rf"""
    (?<![\w=])(?P<quote>['"]).*?(?P=quote)(?!\w)  # the user's own text, which stays
    | (?<![\w/\\.-])(?:
        (?P<keyword>{_SHARED}|preprocess|threshold_inputs|font|format|box_format|dataset|images)=
            (?P<value>'[^']*'|"[^"]*"|\([^)]*\)|\w+(?:\.\d+)?)?
        | (?P<bare>{_COMPOUND}|^(?:{_SHARED})(?=\ ))(?![\w/\\-]|\.\w)
    )""",
    re.VERBOSE,
)


class UsageError(ValueError):
    """The flags make no sense, whatever the files hold."""


def exit_status_of(run: Callable[[], int]) -> int:
    # Left alone, `kill` and `timeout` would end the process with its temporary file in place.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = run()
        print(end="", flush=True)
    except KeyboardInterrupt:
        note("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        return PIPE_CLOSED
    except SystemExit as stop:  # Rich, which prints the help, answers a closed pipe with status 1.
        if not isinstance(stop.__context__, BrokenPipeError):
            raise
        return PIPE_CLOSED
    except Exception as error:
        if os.environ.get("BOXCULL_DEBUG"):
            raise
        note(f"error: {describe(error)}")
        return MISUSED if isinstance(error, UsageError) else FAILED
    finally:
        signal.signal(signal.SIGTERM, previous)
        _drop_unwritable_output()
    return status


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        place = "" if error.filename is None else f"{error.filename}: "
        cure = f": {_CURES[error.errno]}" if error.errno in _CURES else ""
        return f"{place}{error.strerror.lower() if cure else error.strerror}{cure}"
    message = re.sub(r"\s*\n\s*", " ", str(error).strip())
    if isinstance(error, UsageError | ImportError):
        return message
    if isinstance(error, ValueError | OSError | RuntimeError):
        return with_flags(message)
    if isinstance(error, MemoryError):
        return "out of memory: try a smaller input, or a higher --conf"
    return f"{type(error).__name__}: {message} (a fault in boxcull: BOXCULL_DEBUG=1 shows where)"


def with_flags(message: str) -> str:
    """Respell the Python options in a library message: `head="yolov5"` as `--head yolov5`."""
    return _OPTION_IN_PROSE.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    if match["quote"]:
        return match[0]
    name = (match["keyword"] or match["bare"]).replace("_", "-")
    value = match["value"]
    if value in (None, "True", "False"):
        return f"--no-{name}" if value == "False" else f"--{name}"
    value = value.strip("'\"()").replace(", ", "x" if name.endswith("shape") else ",")
    return f"--{name} {value}"


def _drop_unwritable_output() -> None:
    """Python flushes once more as it exits, and would report the same failure again."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
