"""Opening a video file, and nothing else that FFmpeg could be led to open."""

import os
import re
from pathlib import Path
from typing import Any

from boxcull.extras import requires

with requires("video"):
    import av

# Those that hold their own pictures. Playlists and scripts name other files, or addresses.
_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,gif,ivf,h264,hevc,m4v,yuv4mpegpipe,dv"
# PyAV 18 refuses tags that are not UTF-8 unless told otherwise. Later versions lack the option.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}


def local_file(path: str | os.PathLike[str]) -> Path:
    file, name = Path(path), os.fspath(path)
    if file.is_file():
        return file
    if file.exists():
        raise ValueError(f"{name!r} is a folder, a device or a pipe: pass a video file")
    if re.match(r"[A-Za-z][\w+.-]+:/", name):
        raise ValueError(f"{name!r} is a URL, and only files are read: download the video first")
    raise FileNotFoundError(f"the video {name!r} does not exist: check the path")


def address(path: Path) -> str:
    """FFmpeg takes what comes before a colon for a protocol."""
    return f"file:{path.absolute()}"


def open_container(path: Path) -> Any:
    limits = {"protocol_whitelist": "file", "format_whitelist": _DEMUXERS}
    try:
        return av.open(address(path), container_options=limits, **_LENIENT)
    except PermissionError as error:
        raise PermissionError(error.errno, error.strerror, str(path)) from None
    except av.FFmpegError:
        raise ValueError(
            f"{str(path)!r} is not a video, or is cut short before its index: "
            "use a whole MP4, MOV, MKV, WebM, AVI or MPEG file, and no playlist"
        ) from None


def video_stream(container: Any, path: Path) -> Any:
    stream = container.streams.best("video")
    if stream is None or stream.disposition & av.stream.Disposition.attached_pic:
        raise ValueError(f"{str(path)!r} holds no moving pictures: pass a video")
    if stream.codec_context is None:
        raise ValueError(f"{str(path)!r} has a codec that PyAV cannot decode: convert it to H.264")
    return stream
