import io
import json
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from PIL import Image

import boxcull
from boxcull import limits
from boxcull.formats import json_text
from boxcull.media import opening
from boxcull.media.images import image_shape, read_image
from tests.reliability import past_limits

LIMITS = {name: each for name, each in vars(limits).items() if isinstance(each, limits.Limit)}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_each_limit_refuses_before_it_takes_memory(tmp_path):
    command = [sys.executable, past_limits.__file__]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False, timeout=300)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    assert outcomes.pop("toml").startswith("ValueError: deep.toml is not valid TOML")
    assert {name.split()[0] for name in outcomes} == LIMITS.keys()
    for name, outcome in outcomes.items():
        limit = LIMITS[name.split()[0]]
        assert outcome.startswith("ValueError: "), (name, outcome)
        assert outcome.endswith(f"{limit.unit}, and the limit is {limit.most:,}: {limit.cure}")


def test_the_manual_states_each_limit():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    assert all(f"| {limit.most:,} |" in page for limit in LIMITS.values())


def test_the_limits_suit_the_kernels():
    assert limits.BOXES.most.bit_length() <= 29
    assert limits.MASK_PIXELS.most < 2**32
    assert limits.SIDE.most**2 < 2**63


def test_a_small_mask_in_a_vast_image_is_taken():
    masks = boxcull.Masks.from_crops([[[1, 1]]], [[900_000, 900_000]], 1_000_000)
    assert boxcull.Masks.from_rle(masks.to_rle()) == masks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nesting_is_counted_exactly_and_not_within_text(encoding):
    value = ['\\"[{' * 200, "\\", "", "]" * 200, "孛" * 200]
    for _ in range(limits.JSON_DEPTH.most - 1):
        value = {"]": value}
    content, deeper = (json.dumps(v, ensure_ascii=False).encode(encoding) for v in (value, [value]))
    assert json_text.parse(content, Path("a.json")) == value
    with pytest.raises(ValueError, match=r"a\.json has 101 levels"):
        json_text.parse(deeper, Path("a.json"))


def encoded(side, format):
    file = io.BytesIO()
    Image.new("L", (side, side)).save(file, format)
    return file.getvalue()


@pytest.mark.parametrize("format", ["png", "jpeg", "tiff", "webp", "bmp"])
@pytest.mark.parametrize("side", [12, 40])
def test_pillows_default_limit_neither_warns_nor_refuses(monkeypatch, format, side):
    content = encoded(side, format)
    assert Image.MAX_IMAGE_PIXELS == opening._PILLOWS_DEFAULT
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.setattr(opening, "_PILLOWS_DEFAULT", 100)
    with warnings.catch_warnings(action="error"):
        assert read_image(content).pixels.shape == (side, side, 3)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_a_limit_that_the_program_gave_pillow_holds(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(ValueError, match="MAX_IMAGE_PIXELS"):
        read_image(encoded(40, "png"))


def test_a_header_may_give_any_size():
    assert image_shape(b"P5 100000 100000 255 ") == (100_000, 100_000)
