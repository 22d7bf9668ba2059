import gc
import socket
import threading
from fractions import Fraction

import av
import numpy as np
import pytest

from boxcull import DamagedVideoError, Video
from tests.clips import RED, clip, cut, number_of, picture

TENTH = {"time_base": Fraction(1, 10)}
CONTAINERS = [("mp4", {}), ("mkv", {}), ("mov", {}), ("ts", {}), ("flv", {}), ("avi", TENTH)]


@pytest.mark.parametrize(
    ("suffix", "settings"), [*CONTAINERS, ("h264", TENTH), ("webm", {"codec": "libvpx-vp9"})]
)
def test_frames_come_in_order_with_their_times(tmp_path, suffix, settings):
    frames = list(Video(clip(tmp_path / f"a:%d.{suffix}", **settings)))
    assert [(f.number, number_of(f.image)) for f in frames] == [(n, n) for n in range(10)]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 10)


def test_a_stride_keeps_numbers_and_times(tmp_path):
    video = Video(clip(tmp_path / "a.mkv", [5000, 5040, 5300, 5310, 6000, 6100]), stride=2)
    assert [frame[1:] for frame in video] == [(0, 0, 0.3), (2, 0.3, 0.7), (4, 1, 0.2)]


def test_time_goes_on_in_joined_recordings(tmp_path):
    path = clip(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    times = [frame.time for frame in read(path)[0]]
    assert times == pytest.approx(np.arange(20) / 10)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_upright(tmp_path, turns, mirrored):
    path = clip(tmp_path / "a.mp4", prepare=lambda s: s.set_display_rotation(90 * turns, mirrored))
    expected = np.rot90(picture(), turns)[:, :: -1 if mirrored else 1]
    assert np.abs(next(iter(Video(path))).image.astype(int) - expected).mean() < 4


@pytest.mark.parametrize(("aspect", "shape"), [(2, (48, 128)), (Fraction(1, 2), (96, 64))])
def test_pixels_are_square(tmp_path, aspect, shape):
    path = clip(tmp_path / "a.mp4", sample_aspect_ratio=Fraction(aspect))
    assert {frame.image.shape[:2] for frame in Video(path)} == {shape}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"matrix": "itu709", "colorspace": 1},
        {"matrix": "itu709", "colorspace": 1, "color_range": 2},
        {"matrix": "itu709", "colorspace": 1, "color_range": 2, "pix_fmt": "yuv420p10le"},
        {"matrix": "itu709", "shape": (720, 64)},
        {"codec": "mjpeg", "pix_fmt": "yuvj420p", "color_range": 2, "shape": (720, 64)},
    ],
)
def test_colours_are_the_files_own(tmp_path, settings):
    [frame] = Video(clip(tmp_path / "a.mkv", [0], **settings))
    np.testing.assert_allclose(frame.image[6, 6], RED, atol=4)
    np.testing.assert_allclose(frame.image[30, 40], 20, atol=3)


def read(path):
    frames = []
    try:
        frames.extend(Video(path))
    except DamagedVideoError as error:
        return frames, str(error)
    return frames, None


@pytest.mark.parametrize(("suffix", "settings"), [("mp4", {}), ("mkv", {}), ("avi", TENTH)])
def test_a_cut_video_gives_its_start(tmp_path, suffix, settings):
    path = clip(tmp_path / f"a.{suffix}", range(0, 4000, 100), noise=255, **settings)
    frames, error = read(cut(path, 0.6))
    assert 12 < len(frames) < 30
    assert f"is cut short: reading stopped after frame {frames[-1].number}, at" in error


def test_reading_goes_on_past_damage(tmp_path):
    path = clip(tmp_path / "a.mp4", range(0, 3000, 100), noise=255, gop_size=1)
    with av.open(path) as file:
        start = list(file.demux())[10].pos
    content = bytearray(path.read_bytes())
    content[start : start + 40] = b"\xff" * 40
    path.write_bytes(content)
    frames, error = read(path)
    assert [number_of(frame.image) for frame in frames] == [n for n in range(30) if n != 10]
    assert [frame.number for frame in frames] == [n for n in range(30) if n != 10]
    assert "is damaged, first near frame 10, at 1.00 s" in error


def test_only_video_files_are_opened(tmp_path):
    clip(tmp_path / "a.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        with pytest.raises(ValueError, match="is a URL"):
            Video(url)
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
        for name, text in [("a.m3u8", playlist), ("a.mp4", "ffconcat version 1.0\nfile a.ts\n")]:
            (tmp_path / name).write_text(text)
            with pytest.raises(ValueError, match="is not a video"):
                Video(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("stride", [0, -1, 1.5, True])
def test_a_stride_is_a_count(tmp_path, stride):
    with pytest.raises(ValueError, match="stride must be"):
        Video(clip(tmp_path / "a.mp4"), stride=stride)


def test_few_frames_are_held_and_leaving_ends_the_thread(tmp_path):
    video, threads = Video(clip(tmp_path / "a.mp4", range(0, 9000, 100))), threading.active_count()
    gc.collect()
    gc.disable()
    try:
        for frame in video:
            if frame.number == 60:
                held = sum(type(each) is av.VideoFrame for each in gc.get_objects())
                break
    finally:
        gc.enable()
    assert held < 15
    assert threading.active_count() == threads
