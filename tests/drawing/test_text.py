import unicodedata

import pytest

from boxcull.drawing import fonts
from boxcull.drawing.text import BLANK, line_height, name_mask


def mask(name, font=None, room=1000):
    return name_mask(name, 7, font, 16, room)


@pytest.fixture(autouse=True)
def _forget_rendered_text():
    name_mask.cache_clear()
    fonts.split_by_font.cache_clear()


@pytest.mark.parametrize(
    ("name", "other"),
    [("杯子", "猫狗"), ("người", "ngựời"), ("إنسان", "حيوان"), ("คน cat", "นก cat")],
)
def test_scripts_are_drawn_with_their_own_glyphs(name, other):
    if fonts.split_by_font(name, None) is None:
        pytest.skip(f"no font on this machine has {name}")
    # Marks for missing glyphs would make names of one length look alike.
    assert len({mask(name), mask(other), mask("7")}) == 3
    assert len(mask(name).coverage) == mask(name).width * line_height(16)


def test_without_a_font_for_the_name_the_id_is_drawn(monkeypatch):
    monkeypatch.setattr(fonts, "_system_fonts", list)
    assert mask("杯子") == mask("7") != mask("cup")


def test_without_shaping_joined_scripts_give_the_id(monkeypatch):
    monkeypatch.setattr(fonts.features, "check_feature", lambda name: False)
    assert mask("إنسان") == mask("मनुष्य") == mask("7")


def test_a_damaged_font_on_the_machine_is_passed_over(monkeypatch, tmp_path):
    damaged = tmp_path / "damaged.ttf"
    damaged.write_bytes(b"not a font")
    monkeypatch.setattr(fonts, "_system_fonts", lambda: [str(damaged)])
    assert mask("杯子") == mask("7")


def test_a_given_font_comes_first():
    runs = fonts.split_by_font("người", None)
    if runs is None:
        pytest.skip("no font on this machine has Vietnamese")
    assert mask("cup", font=runs[0][1]) != mask("cup")


def test_spellings_that_mean_the_same_look_the_same():
    assert mask(unicodedata.normalize("NFD", "người")) == mask("người")
    assert mask("wine\n glass\r") == mask("wine glass")
    assert mask("a\x1b") == mask(r"a\x1b")


def test_a_long_name_is_shortened_to_fit():
    assert 80 < mask("traffic light " * 50, room=100).width <= 100
    assert mask("cup", room=3) == BLANK
