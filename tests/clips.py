"""Small videos, made with PyAV."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import Interpolation

RED = (40, 40, 200)


def picture(number=0, shape=(48, 64), noise=0):
    """Red in the top left corner, and elsewhere a grey that tells the number."""
    image = np.full((*shape, 3), 20 + 5 * number % 200, np.uint8)
    image[:16, :16] = RED
    if noise:
        image[24:] = np.random.default_rng(number).integers(0, noise, image[24:].shape)
    return image


def number_of(image):
    return round((image[2:12, 34:60].mean() - 20) / 5)


def clip(path, times=range(0, 1000, 100), *, shape=(48, 64), codec="libx264", **settings):
    """A frame at each time, in milliseconds. Other settings go to the codec."""
    prepare, sound = settings.pop("prepare", None), settings.pop("sound", None)
    noise, matrix = settings.pop("noise", 0), settings.pop("matrix", "itu601")
    settings = {"pix_fmt": "yuv420p", "time_base": Fraction(1, 1000)} | settings
    options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(f"file:{path}", "w", container_options=options) as file:
        stream = file.add_stream(codec, 10)
        stream.codec_context.height, stream.codec_context.width = shape
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if prepare:
            prepare(stream)
        audio = sound and file.add_stream(sound, 48_000, layout="mono")
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(picture(number, shape, noise), "bgr24").reformat(
                format=settings["pix_fmt"],
                interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
                dst_colorspace=matrix,
                dst_color_range=settings.get("color_range", 1),
            )
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
        if audio:  # Half a second of silence, and then a tone.
            wave = np.sin(np.arange(48_000, dtype=np.float32) / 10) * (np.arange(48_000) >= 24_000)
            samples = av.AudioFrame.from_ndarray(wave[None] / 2, "flt", "mono")
            samples.sample_rate, samples.pts = 48_000, times[0] * 48
            samples.time_base = Fraction(1, 48_000)
            file.mux(audio.encode(samples) + audio.encode(None))
    return path


def cut(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path
