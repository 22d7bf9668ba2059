import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from boxcull import Detections, Tiled, tile_windows
from boxcull.media.images import image_shape, read_image
from boxcull.media.rasters import open_raster

RGB = np.random.default_rng(0).integers(256, size=(75, 110, 3), dtype=np.uint8)
GREY = RGB[..., :1].repeat(3, axis=2)
DEEP = RGB.astype(np.uint16) * 257
LAYOUTS = [
    {},
    {"byteorder": ">"},
    {"tile": (32, 16)},
    {"tile": (16, 48), "compression": "zlib", "predictor": True, "bigtiff": True},
    {"tile": (32, 32), "compression": "zstd", "byteorder": ">"},
    {"rowsperstrip": 7, "compression": "lzw"},
]


def pieced(image, channel_order="rgb"):
    with open_raster(image, channel_order) as raster:
        whole = np.zeros((*raster.shape, 3), np.uint8)
        for x1, y1, x2, y2 in tile_windows(raster.shape, 40).tolist():
            whole[y1:y2, x1:x2] = raster.read(x1, y1, x2, y2)
    return whole


@pytest.fixture
def path(tmp_path):
    return tmp_path / "large.tif"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("stored", "tags", "shown"),
    [
        (RGB, {}, RGB),
        (DEEP, {}, RGB),
        (RGB[..., 0], {}, GREY),
        (DEEP[..., 0], {}, GREY),
        (~RGB[..., 0], {"photometric": "miniswhite"}, GREY),
        (np.moveaxis(RGB, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, RGB),
        (DEEP, {"photometric": "minisblack", "planarconfig": "contig"}, RGB),
        (RGB[..., 0], {"colormap": np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))}, GREY),
        (np.dstack([RGB, GREY[..., 0]]), {"extrasamples": [2]}, np.where(GREY, RGB, 255)),
        (np.dstack([RGB, GREY[..., 0]]), {"extrasamples": [0]}, RGB),
        (RGB[..., :2], {"extrasamples": [2]}, np.where(RGB[..., 1:2], GREY, 255)),
    ],
)
def test_windows_make_up_the_image(path, layout, stored, tags, shown):
    tifffile.imwrite(path, stored, **layout, **tags)
    assert np.array_equal(pieced(path), shown)
    assert np.array_equal(pieced(str(path), "bgr"), shown[..., ::-1])


BANDS = {"photometric": "minisblack", "planarconfig": "contig"}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("stored", "tags", "shown"),
    [
        (RGB, BANDS, RGB),
        (DEEP, BANDS, RGB),
        (np.moveaxis(RGB, 2, 0), BANDS | {"planarconfig": "separate"}, RGB),
        (RGB, BANDS | {"extratags": [(274, "H", 1, 6)]}, np.rot90(RGB, -1)),
        (~DEEP[..., 0], {"photometric": "miniswhite"}, GREY),
    ],
)
def test_kinds_that_pillow_lacks_are_read_whole_too(path, layout, stored, tags, shown):
    tifffile.imwrite(path, stored, **layout, **tags)
    for source in (path, path.read_bytes()):
        assert np.array_equal(read_image(source).copy_as("rgb"), shown)
        assert image_shape(source) == shown.shape[:2]


@pytest.mark.parametrize("compression", ["jpeg2000", "webp", "lerc"])
def test_codecs_that_pillow_lacks_are_read_whole_too(path, compression):
    tifffile.imwrite(path, RGB, compression=compression)
    assert np.array_equal(read_image(path).copy_as("rgb"), tifffile.imread(path))


@pytest.mark.parametrize("read", [read_image, pieced])
@pytest.mark.parametrize(
    ("stored", "tags", "cause"),
    [
        (RGB / np.float32(255), {"photometric": "rgb"}, "float32 pixels"),
        (RGB.astype(np.int16), BANDS, "int16 pixels"),
        (np.dstack([RGB, RGB]), BANDS, "which of its 6 bands"),
    ],
)
def test_a_sound_file_is_refused_with_its_real_cause(path, read, stored, tags, cause):
    tifffile.imwrite(path, stored, **tags)
    with pytest.raises(ValueError, match=f"large.tif.*{cause}"):
        read(path)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {"compression": "jpeg"}), ("CMYK", {}), ("1", {}), ("RGB", {"tiffinfo": {274: 6}})],
)
def test_pillows_files_read_as_in_one_pass(path, mode, options):
    Image.fromarray(RGB).convert(mode).save(path, **options)
    np.testing.assert_allclose(pieced(path), read_image(path).pixels.astype(int), atol=2)


def test_premultiplied_alpha_reads_as_in_one_pass(path):
    tifffile.imwrite(path, np.dstack([RGB // 2, GREY[..., 0] | 128]), extrasamples=[1])
    np.testing.assert_allclose(pieced(path), read_image(path).pixels.astype(int), atol=1)


def test_a_jpeg_pyramid_gives_its_largest_level(path):
    with tifffile.TiffWriter(path) as file:
        file.write(RGB, tile=(32, 32), compression="jpeg", subifds=1)
        file.write(RGB[::2, ::2], tile=(32, 32), compression="jpeg", subfiletype=1)
    assert np.array_equal(pieced(path), tifffile.imread(path))


def test_tiles_left_out_are_black(path):
    tiles = iter([RGB[:16, :16], None])
    tifffile.imwrite(path, tiles, shape=(16, 32, 3), dtype="uint8", tile=(16, 16))
    assert np.array_equal(pieced(path), np.hstack([RGB[:16, :16], RGB[:16, :16] * 0]))


def test_16_bits_are_scaled_alike_in_dark_and_black_windows(path):
    image = np.zeros((50, 1500), np.uint16)
    image[:, 100:200], image[:, -9:] = 200, 60000
    tifffile.imwrite(path, image, tile=(16, 16))
    for source in (image, path):
        assert np.array_equal(pieced(source)[..., 0], image >> 8)
    assert not pieced(image * 0).any()


def test_arrays_on_disk(tmp_path):
    zarr = pytest.importorskip("zarr")
    zarr.save_array(tmp_path / "image.zarr", RGB)
    assert np.array_equal(pieced(zarr.open_array(tmp_path / "image.zarr")), RGB)
    np.save(tmp_path / "image.npy", RGB)
    for mode in ("c", "r+"):
        mapped = np.load(tmp_path / "image.npy", mmap_mode=mode)
        mapped[...] = GREY
        assert np.array_equal(pieced(mapped), GREY)
        assert np.array_equal(mapped, GREY)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_memmaps_pages_are_given_back(tmp_path):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    image = np.memmap(tmp_path / "image", np.uint8, "w+", shape=(6000, 6000, 3))
    before = resident()
    with open_raster(image, "rgb") as raster:
        for window in tile_windows(image.shape).tolist():
            raster.read(*window)
    assert resident() - before < image.nbytes / 4


@pytest.mark.parametrize("layout", [{"tile": (256, 256)}, {"rowsperstrip": 16}])
def test_a_tiff_is_never_held_whole(path, layout):
    image = np.zeros((8000, 2000), np.uint8)
    tifffile.imwrite(path, image, compression="zlib", **layout)
    tiled = Tiled(lambda tile: Detections([], []), 256)
    tiled(RGB)
    tracemalloc.start()
    try:
        assert tiled(path).image_shape == image.shape
        assert tracemalloc.get_traced_memory()[1] < image.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kept", [6, 20, -500])
def test_a_file_cut_short_fails_on_opening(path, layout, kept):
    tifffile.imwrite(path, RGB, **layout)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"large\.tif"), open_raster(path, "rgb"):
        pass


def test_a_damaged_tile_names_the_file(path):
    tifffile.imwrite(path, RGB, tile=(16, 16), compression="zlib")
    path.write_bytes(path.read_bytes()[:-900] + bytes(900))
    with pytest.raises(ValueError, match=r"large\.tif.* cannot be read"):
        pieced(path)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (RGB.astype(np.uint16), "no value above 255"),
        (RGB / 255, "uint8 or uint16"),
        (np.moveaxis(RGB, 2, 0), "channels seem to come first"),
        (RGB[:0], "no pixels"),
    ],
)
def test_unclear_arrays_are_refused(image, message):
    with pytest.raises(ValueError, match=message):
        pieced(image)


def test_unnamed_bands_are_refused(path):
    bands = np.dstack([RGB, RGB])
    tifffile.imwrite(path, bands, photometric="minisblack", planarconfig="contig")
    with pytest.raises(ValueError, match="which of its 6 bands"):
        pieced(path)
