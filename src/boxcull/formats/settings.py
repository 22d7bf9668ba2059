"""The settings file: the shared options as TOML. docs/tuning.md is its specification."""

import dataclasses
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from boxcull.arrays import as_fraction, as_number
from boxcull.extras import requires
from boxcull.formats.records import PathLike, located, read_text
from boxcull.formats.writing import write_atomically
from boxcull.geometry.keypoints import OKS
from boxcull.options import DecodingOptions, check_options
from boxcull.suppression.methods import MatrixNMS, SoftNMS

VERSION = 1

# What a Detector takes beside the shared options, and its results depend on.
_PREPROCESSING = ("resize", "model_channel_order", "mean", "scale", "input_quantization")

# The options whose value may be a table: a name, and that object's settings.
_OBJECTS: dict[str, dict[str, Any]] = {
    "method": {"soft": SoftNMS, "matrix": MatrixNMS},
    "overlap": {"oks": OKS},
}
_NUMBER = int, float
_KINDS: dict[tuple[str, ...], tuple[tuple[type, ...], str]] = {
    ("score_threshold", "iou_threshold"): ((*_NUMBER, dict), "a number or a table, with no quotes"),
    ("max_detections", "max_candidates"): ((int,), "a whole number, with no quotes"),
    ("class_agnostic", "multi_label", "normalized"): ((bool,), "true or false, with no quotes"),
    ("classes",): ((list, str, int), 'a list such as ["cat", "dog"]'),
}


def read_settings(path: PathLike) -> dict[str, Any]:
    """The options in a file that this release or any earlier one wrote."""
    text = read_text(Path(path))
    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not valid TOML: {error}: write lines such as iou_threshold = 0.5 "
            'and method = "soft"'
        ) from None
    if not settings:
        raise ValueError(f"{path} is empty: write lines such as iou_threshold = 0.5")
    # A file typed by hand may leave it out, and so means the first version for ever.
    version = settings.pop("version", 1)
    if type(version) is not int or version < 1:
        raise ValueError(
            f"{path} has {version!r} as its version: write version = {VERSION}, unquoted"
        )
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {VERSION}: "
            "upgrade boxcull"
        )
    with located(path):
        _check_names(settings)
        return {name: _read_value(name, value) for name, value in settings.items()}


def _check_names(options: Mapping[str, Any]) -> None:
    check_options(dict.fromkeys(options.keys() - _PREPROCESSING), DecodingOptions)


def _read_value(name: str, value: Any) -> Any:
    for names, (kinds, wanted) in _KINDS.items():
        if name in names and type(value) not in kinds:
            raise ValueError(f"{name!r} is {value!r}: write {wanted}")
    if name.endswith("_threshold"):
        # Checked here too, so that the error names the file. Saved scores may be any numbers.
        check = as_fraction if name == "iou_threshold" else as_number
        for number in value.values() if isinstance(value, dict) else [value]:
            check(number, repr(name))
    if name == "quantization" and isinstance(value, list):
        return [None if each == "none" else each for each in value]
    if name not in _OBJECTS or not isinstance(value, dict):
        return value
    settings = dict(value)
    called = settings.pop("name", None)
    if isinstance(called, str) and not settings:
        return called
    kind = _OBJECTS[name].get(str(called))
    if kind is None:
        raise ValueError(
            f"{name!r} has settings, so its name must be {' or '.join(map(repr, _OBJECTS[name]))}, "
            f"not {called!r}"
        )
    known = [field.name for field in dataclasses.fields(kind)]
    if strays := settings.keys() - known:
        raise ValueError(
            f"{called!r} has no setting {strays.pop()!r}: use {' or '.join(known)}, and put other "
            "options above the first [table]"
        )
    return kind(**settings)


def overridden(saved: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The saved options, with those that were given in their place."""
    given = {name: value for name, value in given.items() if value is not None}
    # These belong to the saved method, and turning suppression off turns them off.
    unused = ("iou_threshold", "overlap", "class_agnostic") if given.get("method") == "none" else ()
    return {name: value for name, value in saved.items() if name not in unused} | given


def write_settings(path: PathLike, options: Mapping[str, Any]) -> None:
    """Save options. The file appears whole or not at all."""
    with requires("evaluate"):
        import tomli_w

    _check_names(options)
    plain = {name: _plain(name, value) for name, value in options.items() if value is not None}
    write_atomically(path, [tomli_w.dumps({"version": VERSION} | plain).encode()])


def _plain(name: str, value: Any) -> Any:
    for called, kind in _OBJECTS.get(name, {}).items():
        if isinstance(value, kind):
            settings = {key: each for key, each in vars(value).items() if each is not None}
            return {"name": called} | _plain(name, settings)
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, str | int | float):
        return "none" if value is None else value
    if isinstance(value, Mapping):
        return {str(key): _plain(name, each) for key, each in value.items()}
    if isinstance(value, Iterable):
        return [_plain(name, each) for each in value]
    raise ValueError(f"{name}={value!r} cannot be saved in a file: pass it in Python instead")
