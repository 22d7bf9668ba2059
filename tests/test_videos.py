import av
import numpy as np
import pytest

import boxcull
from boxcull import Detections, Video, detect_video, open_video_writer
from tests.clips import RED, clip, cut, number_of


def moving(image):
    x = 2 * number_of(image)
    return Detections([[x, 10, x + 20, 40]], [0.9], image_shape=image.shape)


def copied(path, stride=1, skip=0, **options):
    with open_video_writer(path.with_name("out.mp4"), path, **options) as writer:
        for frame in list(Video(path, stride=stride))[skip:]:
            writer.write(frame, frame.image)
    return path.with_name("out.mp4")


def test_each_video_has_its_own_tracks_with_a_stride_too(tmp_path):
    path, tracked = clip(tmp_path / "a.mp4"), boxcull.Tracked(moving)
    for _ in range(2):
        pairs = list(detect_video(path, tracked, stride=3))
        assert [(f.number, d.track_ids.tolist()) for f, d in pairs] == [
            (n, [1]) for n in (0, 3, 6, 9)
        ]


def test_a_detector_gets_its_channel_order(tmp_path):
    def detector(image):
        np.testing.assert_allclose(image[6, 6], RED[::-1], atol=4)
        return moving(image)

    detector.channel_order = "rgb"
    [(frame, _)] = detect_video(clip(tmp_path / "a.mp4", [0]), detector)
    np.testing.assert_allclose(frame.image[6, 6], RED, atol=4)


def test_damage_costs_no_frame_of_a_batch(tmp_path):
    def detector(image):
        return moving(image)

    detector.detect_batch = lambda images: list(map(moving, images))
    path = cut(clip(tmp_path / "a.mkv", range(0, 4000, 100), noise=255), 0.5)
    frames, pairs = [], []
    for kept, source in (frames, Video(path)), (pairs, detect_video(path, detector)):
        with pytest.raises(boxcull.DamagedVideoError):
            kept.extend(source)
    assert len(pairs) == len(frames) > 8


@pytest.mark.parametrize("stride", [1, 2, 4])
def test_the_timing_is_the_sources(tmp_path, stride):
    path = clip(tmp_path / "a.mkv", [700, 740, 1000, 1010, 3000, 3033, 3500])
    out = copied(path, stride)
    assert [f.time for f in Video(out)] == [f.time for f in Video(path, stride=stride)]
    with av.open(out) as file:
        assert file.duration == 2_900_000


def test_browsers_can_play_it(tmp_path):
    out = copied(clip(tmp_path / "a.mkv", shape=(47, 63), pix_fmt="yuv444p", color_range=2))
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")
    with av.open(out) as file:
        [stream], frame = file.streams, next(file.decode())
        assert (stream.name, stream.profile, frame.format.name) == ("h264", "High", "yuv420p")
    assert (frame.height, frame.width, frame.colorspace, frame.color_range) == (48, 64, 1, 1)
    luma = 16 + np.dot(RED, (0.0722, 0.7152, 0.2126)) * 219 / 255
    assert frame.to_ndarray()[6, 6] == pytest.approx(luma, abs=3)
    np.testing.assert_allclose(next(iter(Video(out))).image[6, 6], RED, atol=7)


def test_a_turned_video_is_written_upright(tmp_path):
    path = clip(tmp_path / "a.mp4", prepare=lambda stream: stream.set_display_rotation(90))
    with av.open(copied(path)) as file:
        frame = next(file.decode())
    assert (frame.height, frame.width, frame.rotation) == (64, 48, 0)


@pytest.mark.parametrize("skip", [0, 2])
@pytest.mark.parametrize(
    ("suffix", "sound"),
    [("mp4", "aac"), ("ts", "aac"), ("mkv", "mp3"), ("mkv", "libopus"), ("mov", "pcm_s16le")],
)
def test_sound_stays_in_step(tmp_path, suffix, sound, skip):
    path = clip(tmp_path / f"a.{suffix}", range(2000, 3000, 100), sound=sound)
    with av.open(copied(path, skip=skip)) as file:
        loud = [f.time for f in file.decode(audio=0) if np.abs(f.to_ndarray()).max() > 0.2]
    assert (loud[0], loud[-1]) == pytest.approx((0.5 - skip / 10, 1 - skip / 10), abs=0.05)
    with av.open(copied(path, audio=False)) as file:
        assert not file.streams.audio


def test_a_failure_leaves_the_frames_so_far_or_the_old_file(tmp_path):
    path, out = clip(tmp_path / "a.mp4"), tmp_path / "out.mp4"

    def write(count):
        with open_video_writer(out, path) as writer:
            for frame in list(Video(path))[:count]:
                writer.write(frame, frame.image)
            raise KeyboardInterrupt

    for count in (6, 0):
        with pytest.raises(KeyboardInterrupt):
            write(count)
        assert [number_of(frame.image) for frame in Video(out)] == list(range(6))
    assert sorted(tmp_path.iterdir()) == [path, out]


@pytest.mark.parametrize(("name", "message"), [("a.mp4", "overwrite"), ("b.avi", "end the name")])
def test_bad_outputs_are_refused(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        open_video_writer(tmp_path / name, clip(tmp_path / "a.mp4")).__enter__()
