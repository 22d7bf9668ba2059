import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from boxcull.media.images import encode_image, image_shape, read_image

RGB = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8).repeat(16, 0).repeat(16, 1)
GREY = RGB[..., 0].copy()
GREY_AS_RGB = np.dstack([GREY] * 3)


def saved(image, format, **settings):
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()


def rgb_of(image, **options):
    picture = read_image(image, **options)
    assert picture.pixels.dtype == np.uint8
    assert picture.pixels.flags.c_contiguous
    return picture.copy_as("rgb")


def assert_close(found, expected, tolerance=0):
    assert found.shape == expected.shape
    assert np.abs(found.astype(int) - expected).mean() <= tolerance


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_gives_the_frame_that_a_viewer_shows(tmp_path, format, orientation):
    stored = Image.fromarray(RGB)
    stored.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored))
    content = saved(Image.fromarray(RGB), format, exif=stored.getexif())
    path = tmp_path / "photo"
    path.write_bytes(content)

    with Image.open(path) as opened:
        for source in (path, content, opened, opened):
            assert_close(rgb_of(source), expected, tolerance=10)
    assert image_shape(path) == image_shape(content) == expected.shape[:2]


@pytest.mark.parametrize(
    ("image", "format", "expected"),
    [
        (Image.fromarray(RGB), "PNG", RGB),
        (Image.fromarray(RGB), "TIFF", RGB),
        (Image.fromarray(RGB), "BMP", RGB),
        (Image.fromarray(RGB).quantize(), "PNG", RGB),
        (Image.fromarray(RGB).quantize(), "GIF", RGB),
        (Image.fromarray(RGB).convert("RGBA"), "PNG", RGB),
        (Image.fromarray(RGB).convert("CMYK"), "TIFF", RGB),
        (Image.fromarray(RGB).convert("CMYK"), "JPEG", RGB),
        (Image.fromarray(GREY), "PNG", GREY_AS_RGB),
        (Image.fromarray(GREY), "JPEG", GREY_AS_RGB),
        (Image.fromarray(GREY).convert("LA"), "PNG", GREY_AS_RGB),
        (Image.fromarray(GREY > 127), "PNG", (GREY_AS_RGB > 127) * 255),
        (Image.fromarray(GREY * np.uint16(257)), "PNG", GREY_AS_RGB),
        (Image.fromarray(GREY * np.uint16(257)), "PPM", GREY_AS_RGB),
        (Image.fromarray((GREY * np.uint16(256)).astype(">u2")), "TIFF", GREY_AS_RGB),
    ],
    ids=lambda value: value if isinstance(value, str) else getattr(value, "mode", ""),
)
def test_every_mode_reads_like_a_plain_photo(image, format, expected):
    assert_close(rgb_of(image), expected)
    assert_close(rgb_of(saved(image, format)), expected, tolerance=2 * (format == "JPEG"))


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_16_bit_colour_files(suffix):
    content = cv2.imencode(suffix, RGB[..., ::-1] * np.uint16(257))[1].tobytes()
    assert_close(rgb_of(content), RGB)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_garbled_exif_does_not_lose_the_photo(format):
    content = saved(Image.fromarray(GREY), format, exif=b"Exif\0\0garbled block", dpi=(72, 72))
    assert_close(rgb_of(content), GREY_AS_RGB, tolerance=2)
    assert image_shape(content) == GREY.shape


def test_only_fully_transparent_pixels_become_white():
    image = Image.fromarray(np.array([[[9, 8, 7, 0], [9, 8, 7, 128]]], np.uint8))
    assert rgb_of(saved(image, "PNG")).tolist() == [[[255, 255, 255], [9, 8, 7]]]


def test_both_jpeg_decoders_give_the_same_pixels():
    content = saved(Image.fromarray(RGB), "JPEG")
    assert_close(rgb_of(content + b"a phone's trailer"), rgb_of(content))


def test_non_ascii_path(tmp_path):
    path = tmp_path / "données" / "猫.JPG"
    path.parent.mkdir()
    path.write_bytes(encode_image(RGB[..., ::-1], path.suffix))
    assert_close(rgb_of(str(path)), RGB, tolerance=8)


def test_plain_arrays_are_not_copied():
    picture = read_image(RGB, "rgb")
    assert picture.pixels is RGB
    assert picture.channel_order == "rgb"


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (RGB[..., ::-1], RGB),
        (np.asfortranarray(RGB[..., ::-1]), RGB),
        (np.dstack([RGB[..., ::-1], GREY * 0]), RGB),
        (RGB[..., ::-1] * np.uint16(257), RGB),
        (GREY, GREY_AS_RGB),
        (GREY[..., None], GREY_AS_RGB),
    ],
)
def test_arrays_are_bgr_by_default(array, expected):
    assert_close(rgb_of(array), expected)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (RGB / 255, "range of float64 is not known"),
        (RGB.astype(int), "must be uint8"),
        (RGB.astype(np.uint16), "would be black"),
        (RGB.transpose(2, 0, 1), "channels seem to come first"),
        (RGB[None], "looks like a batch"),
        (RGB[:0], "no pixels"),
        (RGB.ravel(), "encoded file"),
        (Image.fromarray(GREY.astype(np.float32)), "32-bit"),
        (b"", "empty, damaged or not an image"),
        (b"<html>Not found</html>", "not an image"),
        ("https://example.invalid/cat.jpg", "is a URL"),
    ],
)
def test_unclear_input_is_refused(image, message):
    with pytest.raises(ValueError, match=message):
        read_image(image)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "BMP"])
@pytest.mark.parametrize("share", [0.1, 0.8])
@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_truncated_file_is_an_error_that_names_it(tmp_path, format, share):
    content = saved(Image.fromarray(RGB), format)
    path = tmp_path / "half"
    path.write_bytes(content[: int(len(content) * share)])
    with pytest.raises(ValueError, match=r"half.*damaged"):
        read_image(path)


def test_other_mistakes(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cat\.jpg"):
        read_image(tmp_path / "cat.jpg")
    with pytest.raises(IsADirectoryError, match="folder"):
        image_shape(tmp_path)
    with pytest.raises(TypeError, match="imread"):
        read_image(None)
    with pytest.raises(ValueError, match="channel_order"):
        read_image(RGB, "RGBA")


def test_encoding():
    assert_close(rgb_of(encode_image(RGB[..., ::-1], ".png")), RGB)
    for suffix in (".txt", ""):
        with pytest.raises(ValueError, match="cannot write"):
            encode_image(RGB, suffix)
    with pytest.raises(ValueError, match="cannot hold"):
        encode_image(np.zeros((1, 20000, 3), np.uint8), ".webp")


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_16_bit_colours_that_would_be_black_are_refused_and_black_ones_read(suffix):
    def file(value):
        return cv2.imencode(suffix, np.full((4, 5, 3), value, np.uint16))[1].tobytes()

    with pytest.raises(ValueError, match="no value above 255"):
        read_image(file(200))
    assert read_image(file(0)).pixels.tolist() == np.zeros((4, 5, 3)).tolist()
