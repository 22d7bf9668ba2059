"""How the options that are more than a number or a word are typed."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from boxcull.formats.name_lists import read_class_names
from boxcull.suppression.methods import MatrixNMS, SoftNMS


class NamesFromFile(list[str]):
    """Class names that remember their file, since it is an input and must not be overwritten."""

    def __init__(self, path: Path) -> None:
        super().__init__(read_class_names(path))
        self.path = path


def files_behind(options: Mapping[str, object]) -> Iterable[Path]:
    return [value.path for value in options.values() if isinstance(value, NamesFromFile)]


def parse_list(text: str) -> list[str]:
    """`person,dining table`"""
    items = [item.strip() for item in text.strip().removesuffix(",").split(",")]
    if not all(items):
        raise ValueError(f"{text!r} has an empty item: write them as first,second")
    return items


def refuse_decimal_comma(text: str) -> None:
    if found := re.search(r"(?:^|[=,])\s*(\d+),(\d+)\s*(?:,|$)", text):
        whole, part = found.groups()
        raise ValueError(f"'{whole},{part}' has a decimal comma: write {whole}.{part}")


def parse_threshold(text: str) -> float | dict[str, float]:
    """`0.25`, or `person=0.5,default=0.25`, where `default=` may be left out."""
    refuse_decimal_comma(text)
    thresholds = {}
    for item in parse_list(text):
        name, _, number = item.rpartition("=")
        name = name.strip() or "default"
        if name in thresholds:
            raise ValueError(f"{text!r} has two values for {name!r}: give one, such as 0.5")
        try:
            thresholds[name] = float(number)
        except ValueError:
            raise ValueError(
                f"{number!r} is not a number: write 0.25, or person=0.5,default=0.25"
            ) from None
    return thresholds if "=" in text else thresholds["default"]


def parse_numbers(text: str) -> list[float]:
    """`127.5`, `1/255`, or one for each channel: `1/58.4,1/57.1,1/57.4`."""
    try:
        fractions = (item.partition("/") for item in parse_list(text))
        return [float(top) / float(bottom if bar else 1) for top, bar, bottom in fractions]
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{text!r} is not one number or three: write 127.5, or 1/255") from None


def parse_shape(text: str) -> tuple[int, int]:
    """`640`, or `384x640` with the height first."""
    sides = re.fullmatch(r"\s*([1-9]\d*)\s*(?:[xX\N{MULTIPLICATION SIGN},]\s*([1-9]\d*)\s*)?", text)
    if not sides:
        raise ValueError(f"{text!r} is not a size: write 640, or 384x640 with the height first")
    return int(sides[1]), int(sides[2] or sides[1])


def parse_method(text: str) -> object:
    """`merge`, or with settings: `soft,sigma=0.3` or `matrix,decay=linear`."""
    refuse_decimal_comma(text)
    name, *items = parse_list(text)
    if not items:
        return name
    kind = {"soft": SoftNMS, "matrix": MatrixNMS}.get(name)
    settings: dict[str, Any] = {
        key.strip(): value.strip() for key, _, value in (item.partition("=") for item in items)
    }
    if not kind or len(settings) < len(items) or not settings.keys() <= {"decay", "sigma"}:
        raise ValueError(
            f"{text!r} is not a method: only soft and matrix have settings, "
            "written as soft,sigma=0.3 or soft,decay=linear"
        )
    with contextlib.suppress(KeyError, ValueError):  # The method explains what a sigma must be.
        settings["sigma"] = float(settings["sigma"])
    return kind(**settings)


def parse_quantization(text: str) -> list[tuple[float, int] | None]:
    """`0.0039:-128`, with commas between outputs, and `none` for one that holds floats."""
    steps: list[tuple[float, int] | None] = []
    for item in parse_list(text):
        scale, _, zero_point = item.partition(":")
        try:
            steps.append(None if item == "none" else (float(scale), int(zero_point)))
        except ValueError:
            raise ValueError(
                f"{item!r} is not a scale and a zero point: write 0.0039:-128"
            ) from None
    return steps


def parse_class_names(text: str) -> list[str]:
    """`cat,dog`, or the path of a text file."""
    path = Path(text)
    # A mistyped path must not pass for the name of a single class.
    if "," not in text and (path.suffix or len(path.parts) > 1):
        return NamesFromFile(path)
    # Unlike Path.is_file, this answers for a list that is too long to be a file name.
    return NamesFromFile(path) if os.path.isfile(text) else parse_list(text)  # noqa: PTH113
