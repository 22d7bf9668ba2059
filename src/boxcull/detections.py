"""The result type: frozen columns, indexing and conversion. No algorithms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from boxcull.arrays import (
    INT64,
    Array,
    Floats,
    Indices,
    Shape,
    ShapeLike,
    as_floats,
    as_ids,
    as_index,
    as_rows,
    as_scores,
    as_shape,
    require_finite,
)
from boxcull.geometry.boxes import require_valid
from boxcull.geometry.keypoints import as_keypoints
from boxcull.geometry.masks import Masks
from boxcull.geometry.rotated import as_rotated
from boxcull.names import ClassNames, NamesLike, as_class_names, printable

Column = Literal["box", "score", "class"]
_ARRAY_COLUMNS: tuple[Column, ...] = ("box", "score", "class")
_GEOMETRIES = ("masks", "keypoints", "rotated_boxes")
_ROW_FIELDS = ("boxes", "scores", "class_ids", "source_indices", "track_ids", *_GEOMETRIES)
_PRINTED_ROWS = 10


class Detection(NamedTuple):
    """One row of `Detections`, in plain Python values."""

    box: tuple[float, float, float, float]
    score: float
    class_id: int
    label: str


class Detections:
    """What was found in one image. Nothing in it can be changed.

    Attributes:
        boxes: (N, 4) xyxy, in image pixels.
        scores: (N,).
        class_ids: (N,) int64; all 0 if none were given.
        class_names: A name for each class id, as far as they are known.
        image_shape: (height, width), or None.
        source_indices: (N,) the anchor or row that each came from, or None.
        track_ids: (N,) from a `Tracker`, or None.
        masks: `Masks`, or None. A dense (N, height, width) array may be given.
        keypoints: (N, K, 3) as x, y and confidence, or (N, K, 2), or None.
        rotated_boxes: (N, 5) cxcywhr, or None. `boxes` then holds their upright bounds.
    """

    boxes: Floats
    scores: Floats
    class_ids: Indices
    class_names: ClassNames
    image_shape: Shape | None = None
    source_indices: Indices | None = None
    track_ids: Indices | None = None
    masks: Masks | None = None
    keypoints: Floats | None = None
    rotated_boxes: Floats | None = None

    def __init__(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        class_ids: ArrayLike | None = None,
        *,
        class_names: NamesLike | None = None,
        image_shape: ShapeLike | None = None,
        source_indices: ArrayLike | None = None,
        track_ids: ArrayLike | None = None,
        masks: Masks | ArrayLike | None = None,
        keypoints: ArrayLike | None = None,
        rotated_boxes: ArrayLike | None = None,
    ) -> None:
        corners = as_rows(boxes, "boxes", 4)
        count = len(corners)
        columns: dict[str, Array] = {
            "boxes": corners,
            "scores": as_scores(scores, count),
            "class_ids": as_ids(np.zeros(count, int) if class_ids is None else class_ids, count),
        }
        if source_indices is not None:
            columns["source_indices"] = as_ids(source_indices, count, "source_indices")
        if track_ids is not None:
            columns["track_ids"] = as_ids(track_ids, count, "track_ids")
        if keypoints is not None:
            columns["keypoints"] = as_keypoints(keypoints, count)
        if rotated_boxes is not None:
            columns["rotated_boxes"] = as_rotated(rotated_boxes, "rotated_boxes")
            _require_count(columns["rotated_boxes"], count, "rotated_boxes")
        shape = None if image_shape is None else as_shape(image_shape, "image_shape")
        if masks is not None:
            masks = masks if isinstance(masks, Masks) else Masks.from_dense(masks, shape)
            _require_count(masks, count, "masks")
            if shape not in (None, masks.image_shape):
                raise ValueError(f"masks have shape {masks.image_shape}, but the image {shape}")
            shape = masks.image_shape
        require_valid(corners, "boxes", cure="convert them with convert_boxes")
        require_finite(columns["scores"], "scores")
        # Copies, so that the caller's arrays stay writeable and cannot change ours.
        self.__setstate__(
            {name: column.copy() for name, column in columns.items()}
            | {"masks": masks, "class_names": as_class_names(class_names), "image_shape": shape}
        )

    @classmethod
    def _adopt(cls, **fields: Any) -> Self:
        """Take over fields that are known to be valid and that nobody else will write to."""
        detections = object.__new__(cls)
        detections.__setstate__(fields)
        return detections

    @classmethod
    def _adopt_frozen(cls, fields: dict[str, Any]) -> Self:
        """The same, for arrays that are read-only already."""
        detections = object.__new__(cls)
        object.__setattr__(detections, "__dict__", fields)
        return detections

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for value in fields.values():
            if type(value) is np.ndarray:
                value.setflags(False)  # type: ignore[call-arg]  # By keyword it costs triple.
        self.__dict__.update(fields)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"Detections cannot be changed: use replace({name}=...) for a copy")

    __delattr__ = __setattr__

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**(self.__dict__ | changes))

    @property
    def labels(self) -> list[str]:
        """Each detection's class name, or its id as text where there is no name."""
        return self.class_names.labels(self.class_ids.tolist())

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Detection]:
        boxes = map(tuple, self.boxes.tolist())
        return map(Detection, boxes, self.scores.tolist(), self.class_ids.tolist(), self.labels)

    def __getitem__(self, index: int | slice | ArrayLike) -> Self:
        """The rows picked by an integer, a slice, indices or a boolean mask."""
        rows = as_index(index)
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "b" and len(rows) == len(self):
            rows = rows.nonzero()[0]
        return self._rows(rows, {})

    def _rows(self, rows: slice | Array, changes: dict[str, Any]) -> Self:
        """These rows, with fields in `changes` that are known to be valid for them."""
        fields = self.__dict__ | changes
        for name in _ROW_FIELDS:
            if name not in changes and (column := fields.get(name)) is not None:
                fields[name] = _take(column, rows)
        return self._adopt(**fields)

    def _columns(self) -> dict[str, Any]:
        fields = self.__dict__
        return {name: value for name in _ROW_FIELDS if (value := fields.get(name)) is not None}

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> Self:
        """The rows of several results for one image. Sources are left out if some lack them."""
        parts = list(parts)
        if others := [part for part in parts if not isinstance(part, Detections)]:
            raise TypeError(
                f"concatenate joins Detections, not {type(others[0]).__name__}: pass a list "
                "such as [first, second], and pick rows with detections[...]"
            )
        shapes = {part.image_shape for part in parts} - {None}
        if len(shapes) > 1:
            raise ValueError(f"cannot join detections from images of different shapes: {shapes}")
        names = ClassNames.union(part.class_names for part in parts)
        filled = [part._columns() for part in parts if len(part)]
        filled = filled or [(parts[0] if parts else cls([], []))._columns()]
        for name in _GEOMETRIES:
            if len({name in columns for columns in filled}) > 1:
                raise ValueError(
                    f"only some of these detections have {name}: give them to all, or drop them "
                    f"with replace({name}=None)"
                )
        shared = [name for name in filled[0] if all(name in columns for columns in filled)]
        joined = {name: _join([columns[name] for columns in filled], name) for name in shared}
        return cls._adopt(**joined, class_names=names, image_shape=next(iter(shapes), None))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Detections):
            return NotImplemented
        return self.to_dict() == other.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dicts, ready for `json.dumps`; `from_dict` reads them back."""
        columns = {
            name: column.to_rle() if name == "masks" else column.tolist()
            for name, column in self._columns().items()
        }
        return columns | {
            "labels": self.labels,
            "image_shape": self.image_shape and list(self.image_shape),
            "class_names": {str(class_id): name for class_id, name in self.class_names.items()},
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Read what `to_dict` gives. Only "boxes" and "scores" are required."""
        if not isinstance(fields, Mapping):
            raise TypeError(
                f"from_dict takes a dict of columns, not {type(fields).__name__}: "
                'pass {"boxes": [...], "scores": [...]}, through json.loads if it is text'
            )
        known = (*_ROW_FIELDS, "labels", "image_shape", "class_names")
        if not {"boxes", "scores"} <= fields.keys() <= set(known):
            raise ValueError(
                f"detections need the keys 'boxes' and 'scores' and may have {known[2:]}, "
                f"but these have {tuple(fields)}"
            )
        arguments = dict(fields)
        labels = arguments.pop("labels", None)
        if arguments.get("masks") is not None:
            arguments["masks"] = Masks.from_rle(arguments["masks"], arguments.get("image_shape"))
        detections = cls(**arguments)
        if labels is None or list(labels) == detections.labels:
            return detections
        if len(labels) != len(detections):
            raise ValueError(f"there are {len(labels)} labels for {len(detections)} boxes")
        class_ids = None if fields.get("class_ids") is None else detections.class_ids.tolist()
        names, class_ids = detections.class_names.with_labels(labels, class_ids)
        return detections.replace(class_ids=class_ids, class_names=names)

    def to_array(self, columns: Sequence[Column] = _ARRAY_COLUMNS) -> Floats:
        """An (N, 6) array: x1, y1, x2, y2, score, class, or these in the order of `columns`."""
        _require_columns(columns, required=())
        parts: dict[str, Array] = {"box": self.boxes, "score": self.scores, "class": self.class_ids}
        # float32 holds whole numbers only up to 2**24.
        ids_fit = np.abs(self.class_ids).max(initial=0) <= 2**24
        dtype = np.result_type(self.boxes, self.scores) if ids_fit else np.float64
        return np.column_stack([parts[name].astype(dtype) for name in columns])

    @classmethod
    def from_array(
        cls,
        array: ArrayLike,
        columns: Sequence[Column] = _ARRAY_COLUMNS,
        *,
        class_names: NamesLike | None = None,
        image_shape: ShapeLike | None = None,
    ) -> Self:
        """Read what `to_array` gives. "class" may be left out of `columns`."""
        _require_columns(columns, required=("box", "score"))
        widths = [4 if name == "box" else 1 for name in columns]
        rows = as_rows(as_floats(array, "array"), "array", sum(widths))
        spans = pairwise(accumulate(widths, initial=0))
        parts = {name: rows[:, slice(*span)] for name, span in zip(columns, spans, strict=True)}
        return cls(
            parts["box"],
            parts["score"],
            parts.get("class"),
            class_names=class_names,
            image_shape=image_shape,
        )

    def __repr__(self) -> str:
        title = f"Detections: {len(self)}"
        if self.image_shape:
            title += f" in an image {self.image_shape[1]} wide and {self.image_shape[0]} high"
        if extras := [name for name in self._columns() if name in _GEOMETRIES]:
            title += f", with {' and '.join(extras)}"
        if not len(self):
            return title
        shown = self[:_PRINTED_ROWS]
        decimals = 1 if np.abs(shown.boxes).max() > 2 else 4
        rows: list[tuple[str, ...]] = [("score", "x1", "y1", "x2", "y2")]
        rows += [(f"{row.score:.3f}", *(f"{x:.{decimals}f}" for x in row.box)) for row in shown]
        if shown.track_ids is not None:
            ids = "track", *map(str, shown.track_ids.tolist())
            rows = [(track, *row) for track, row in zip(ids, rows, strict=True)]
        width = max(len(cell) for row in rows for cell in row) + 2
        # The label comes last, where wide characters cannot push the numbers out of line.
        lines = [
            "".join(cell.rjust(width) for cell in row) + "  " + printable(label)
            for row, label in zip(rows, ["label", *shown.labels], strict=True)
        ]
        rest = [f"  ... and {len(self) - len(shown)} more"] if len(self) > len(shown) else []
        return "\n".join([title, *lines, *rest])


def _require_count(column: Sized, count: int, name: str) -> None:
    if len(column) != count:
        raise ValueError(f"there are {len(column)} {name} for {count} boxes")


def _take(column: Any, rows: slice | Array) -> Any:
    # For whole rows, `take` is several times quicker than indexing.
    if type(column) is type(rows) is np.ndarray and column.ndim > 1 and rows.dtype is INT64:
        return column.take(rows, axis=0)
    return column[rows]


def _join(parts: list[Any], name: str) -> Any:
    if name == "masks":
        return Masks.concatenate(parts)
    try:
        return np.concatenate(parts)
    except ValueError:
        shapes = sorted({part.shape[1:] for part in parts})
        raise ValueError(f"cannot join {name} of different shapes: {shapes}") from None


def _require_columns(columns: Sequence[str], required: Sequence[str]) -> None:
    names = set(columns)
    if not columns or len(names) != len(columns) or not {*required} <= names <= {*_ARRAY_COLUMNS}:
        needs = f", with {' and '.join(map(repr, required))} among them" if required else ""
        raise ValueError(
            f"columns must be distinct names from {_ARRAY_COLUMNS}{needs}: {columns!r}"
        )
