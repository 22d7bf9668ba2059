"""Flags that commands share. Those for options are made from the types in `boxcull.options`.

An option added there becomes a flag of every command, with its docstring as help. It needs a line
in `_SPELLINGS` only if its value is more than a number, a switch or one of several words.
"""

import ast
import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, get_args, get_origin

from cyclopts import CycloptsError, Group, Parameter, Token

from boxcull import options
from boxcull.cli import values
from boxcull.cli.failures import describe

_SHORT_FORMS = {"score_threshold": "--conf", "iou_threshold": "--iou"}
# The placeholder in help, the parser, and examples.
_SPELLINGS: dict[str, tuple[str, Callable[[str], object], str]] = {
    "score_threshold": ("NUMBER", values.parse_threshold, "0.5, or person=0.5,default=0.25"),
    "iou_threshold": ("NUMBER", values.parse_threshold, "0.6, or person=0.7,default=0.45"),
    "method": (
        "NAME",
        values.parse_method,
        "greedy, soft, matrix, merge or none; with settings, soft,sigma=0.3 or soft,decay=linear",
    ),
    "head": ("NAME", str, ", ".join(get_args(options.HeadName))),
    "quantization": (
        "SCALE:ZERO",
        values.parse_quantization,
        "0.0039:-128, with commas between outputs",
    ),
    "keypoint_shape": ("KxD", values.parse_shape, "17x3"),
    "classes": ("A,B", values.parse_list, "person,dog"),
    "class_names": ("A,B|FILE", values.parse_class_names, "cat,dog, or a file with one a line"),
    "input_shape": ("SIDE|HxW", values.parse_shape, "640, or 384x640"),
}

RESULTS = Group("Results", sort_key=1)
_RUNNING = Group("Running the model (the head sets the preprocessing)", sort_key=4)
_SUPPRESSION = Group("Filtering and suppression", sort_key=2)
_DECODING = Group("Reading the model's output", sort_key=3)

OutputFlag = Annotated[
    str | None,
    Parameter(
        alias="-o",
        group=RESULTS,
        metavar="PATH",
        help="In place of the table, write a .json, .jsonl or .csv file, or a YOLO folder/; "
        "- for standard output.",
    ),
]
FormatName = Literal["json", "jsonl", "csv", "coco", "coco-results", "yolo", "plain", "mot"]
BoxFormatName = Literal["xyxy", "xywh", "cxcywh", "yxyx"]
FormatFlag = Annotated[
    FormatName | None,
    Parameter(group=RESULTS, help="The format to write, where the output's name does not tell."),
]
DatasetFlag = Annotated[
    Path | None,
    Parameter(
        group=RESULTS,
        metavar="FILE",
        help="The COCO dataset whose image and category ids are meant, matched by name.",
    ),
]
# Text, because a Path forgets the final slash that asks for a folder.
DrawFlag = Annotated[
    str | None,
    Parameter(
        group=RESULTS,
        metavar="PATH",
        help="Draw the boxes: into this file for one image, into this folder for several.",
    ),
]
FontFlag = Annotated[
    Path | None,
    Parameter(group=RESULTS, metavar="FILE", help="A TrueType or OpenType font for the labels."),
]
# `dispatch` puts the file's options in its place, before the command runs.
_ConfigFlag = Annotated[
    Path,
    Parameter(
        group=_SUPPRESSION,
        metavar="FILE",
        help="Take options from a TOML file, such as tune writes. Flags override it.",
    ),
]
Resize = Literal["letterbox", "corner", "stretch"]


def spelled(metavar: str, parse: Callable[[str], object]) -> Parameter:
    """For a `list[str]` flag that `parse` reads. Repeating the flag continues its list."""

    def convert(_: object, tokens: Sequence[Token]) -> object:
        try:
            return parse(",".join(token.value for token in tokens))
        except (OSError, ValueError) as error:
            raise CycloptsError(msg=f"{tokens[0].keyword}: {describe(error)}") from None

    return Parameter(converter=convert, metavar=metavar, json_list=False)


@functools.cache
def _docstrings() -> dict[str, str]:
    """The text under each option, which Python does not keep."""
    module = ast.parse(inspect.getsource(options))
    texts = {}
    for body in (node.body for node in module.body if isinstance(node, ast.ClassDef)):
        for pair in itertools.pairwise(body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    texts[name] = " ".join(text.split())
    return texts


def _flag(name: str, hint: Any) -> Any:
    group = _SUPPRESSION if name in options.SuppressionOptions.__annotations__ else _DECODING
    common = Parameter(alias=_SHORT_FORMS.get(name), group=group, help=_docstrings()[name])
    if name in _SPELLINGS:
        metavar, parse, examples = _SPELLINGS[name]
        help_text = Parameter(help=f"{common.help} Written as {examples}.")
        return Annotated[list[str], common, spelled(metavar, parse), help_text]
    # Objects, such as a head of the caller's own, are for Python only.
    for kind in get_args(hint):
        if kind in (bool, int, float, str) or get_origin(kind) is Literal:
            return Annotated[kind, common]
    raise TypeError(f"the option {name} needs a line in _SPELLINGS")


def as_flags(option_types: Any) -> Any:
    """The twin of a TypedDict of options, for a command to take as `**options: Unpack[...]`."""
    flags = {name: _flag(name, hint) for name, hint in option_types.__annotations__.items()}
    return TypedDict("Flags", flags | {"config": _ConfigFlag}, total=False)  # type: ignore[operator]


def _running(hint: Any, text: str, *more: Parameter) -> Any:
    return Annotated[hint, Parameter(group=_RUNNING, help=text), *more]


# The arguments that `Detector` adds to the options.
_DETECTOR_FLAGS = {
    "providers": _running(
        list[str],
        "ONNX Runtime's execution providers, best first (the CPU).",
        spelled("A,B", values.parse_list),
    ),
    "threads": _running(int, "How many threads ONNX Runtime may use (all cores)."),
    "resize": _running(Resize, "How an image is fitted to the input; corner pads right and below."),
    "model_channel_order": _running(Literal["rgb", "bgr"], "The order that the model wants."),
    "mean": _running(
        list[str],
        "Taken from pixels of 0 to 255: one number, or one for each of the model's channels.",
        spelled("A[,B,C]", values.parse_numbers),
    ),
    "scale": _running(
        list[str],
        "What the difference is multiplied by, such as 1/255: one number, or three.",
        spelled("A[,B,C]", values.parse_numbers),
    ),
    "input_quantization": _running(
        list[str],
        "The scale and zero point of an integer input, such as 0.0039:-128.",
        spelled("SCALE:ZERO", values.parse_quantization),
    ),
}

if TYPE_CHECKING:
    from boxcull.detector import DetectorOptions

    SuppressionFlags = options.SuppressionOptions
    DecodingFlags = options.DecodingOptions

    class DetectorFlags(DetectorOptions, total=False):
        providers: list[str]
        threads: int
        input_quantization: tuple[float, int]
else:
    SuppressionFlags = as_flags(options.SuppressionOptions)
    DecodingFlags = as_flags(options.DecodingOptions)
    DetectorFlags = TypedDict("Flags", DecodingFlags.__annotations__ | _DETECTOR_FLAGS, total=False)
