"""A CSV file's rows as detections, and the same rows back once some have been suppressed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from boxcull.arrays import Array, Floats, Indices
from boxcull.detections import Detections
from boxcull.extras import requires
from boxcull.formats.csv_cells import from_cell
from boxcull.formats.csv_columns import MOMENT, Columns, read_header
from boxcull.formats.csv_sheet import Sheet
from boxcull.formats.csv_writing import from_cells, to_cells
from boxcull.formats.protocol import Document, Kept, Source
from boxcull.formats.records import Record, located
from boxcull.geometry.conversion import convert_boxes
from boxcull.names import NO_NAMES, ClassNames

with requires("files"):
    import polars as pl


def read(source: Source) -> Document:
    sheet = Sheet(source.content, source.path)
    with located(source.path, f"line {sheet.header_line}"):
        first_row = next(sheet.cells.head(1).iter_rows(), ())
        columns = read_header(sheet.header, first_row, source.box_format)
    values = sheet.numbers([*columns.box, columns.score])
    filled = _check_numbers(sheet, columns, values)
    values[~filled] = 0
    class_ids, names, used, has_ids = _read_classes(sheet, columns, filled)
    with located(source.path):
        boxes = convert_boxes(values[:, :4], columns.box_format, "xyxy")
        everything = Detections(boxes, values[:, 4], class_ids, class_names=names)
    records, groups, placeholders = [], [], []
    for path, rows in _images(sheet, columns):
        groups.append(rows[filled[rows]])
        placeholders.append(rows[: 0 if len(groups[-1]) else 1])
        found = everything[groups[-1]]
        if columns.shape or columns.optional:
            found = _completed(found, sheet, columns, int(rows[0]), groups[-1])
        records.append(_record(path, found, sheet, columns, rows))

    def answer(kept: Sequence[Kept]) -> bytes:
        if not kept:
            return sheet.encode(sheet.cells)
        parts = zip(groups, kept, placeholders, strict=True)
        rows = np.concatenate(
            [group[each.rows] if len(group) else own for group, each, own in parts]
        )
        cells, real = sheet.cells[rows], filled[rows]
        left = [each.detections for each in kept]
        corners = np.concatenate([each.boxes for each in left])
        new = values[rows[real]]
        new[:, 4] = np.concatenate([each.scores for each in left])
        moved = (corners != boxes[rows[real]]).any(axis=1)
        new[moved, :4] = convert_boxes(corners[moved], "xyxy", columns.box_format)
        changed, places = new != values[rows[real]], np.flatnonzero(real)

        def put(column: int, at: Indices, texts: Any) -> None:
            cells.replace_column(column, cells.to_series(column).scatter(at, texts))

        for at, column in enumerate([*columns.box, columns.score]):
            put(column, places[changed[:, at]], sheet.spell(new[changed[:, at], at]))
        for field in {"keypoints", "rotated_boxes"} & columns.optional.keys():
            if moved.any():
                texts = pl.Series(
                    [cell for each in left for cell in to_cells(each, field)], dtype=pl.String
                )
                put(columns.optional[field], places[moved], texts.filter(moved))
        return sheet.encode(cells)

    held = {*columns.box, columns.score, *used, *columns.shape, *columns.optional.values()}
    held |= set(columns.moment)
    held |= set(columns.images if columns.own else columns.images[:1])
    extras = [name for at, name in enumerate(sheet.header) if at not in held and name.strip()]
    notes = [] if columns.own else _account(sheet.header, used, columns.images, held)
    return Document(records, answer, extras, notes, "found" if has_ids else "only")


def _account(header: list[str], classes: list[int], images: list[int], held: set[int]) -> list[str]:
    """Which columns keep rows apart, since a header leaves room for a wrong guess."""

    def listed(places: Iterable[int]) -> str:
        return ", ".join(repr(header[at].strip()) for at in places)

    rest = listed(
        at for at, name in enumerate(header) if name.strip() and at not in {*held, *images}
    )
    notes = []
    for role, places in (("class", classes), ("image", images)):
        if places and listed(places) != repr(role):
            notes.append(f"Took the {role} from {listed(places)}.")
        elif rest and not places:
            notes.append(
                f'All rows were taken as one {role}: if a column tells it, name it "{role}".'
            )
    return notes + [f"These columns keep no rows apart: {rest}."] * bool(rest)


def _check_numbers(sheet: Sheet, columns: Columns, values: Floats) -> Array:
    """Which rows hold a box. One that names an image and has no numbers says that it has none."""
    numeric = [*columns.box, columns.score]
    filled = np.ones(len(values), bool)
    if not np.isfinite(values).all():
        if columns.images:
            cells = pl.nth(numeric + columns.classes).str.strip_chars().fill_null("")
            filled = sheet.cells.select(pl.any_horizontal(cells != "")).to_series().to_numpy()
        for at, column in enumerate(numeric):
            good = np.isfinite(values[:, at]) | ~filled
            sheet.require(good, column, "where a number belongs: mend or remove the row")
    for at in (2, 3):
        if columns.box_format == "xyxy":
            start = sheet.header[columns.box[at - 2]].strip()
            cause = f"less than {start}: if these are sizes, name them width and height"
            sheet.require(~(values[:, at] < values[:, at - 2]), columns.box[at], cause)
        else:
            sheet.require(~(values[:, at] < 0), columns.box[at], "but no size can be negative")
    return filled


def _texts(sheet: Sheet, columns: Columns, column: int) -> pl.Series:
    texts = sheet.text(column).fill_null("")
    return texts if columns.own else texts.str.strip_chars()


def _read_classes(
    sheet: Sheet, columns: Columns, filled: Array
) -> tuple[Indices | None, ClassNames, list[int], bool]:
    """Ids from the first column of whole numbers, and names from the first other one.

    Also the columns that were used, and whether the ids are the file's own.
    """
    ids = labels = None
    used: list[int] = []
    for column in columns.classes:
        texts = _texts(sheet, columns, column)
        present = (texts != "").to_numpy()
        if not present.any():
            continue
        whole = texts.cast(pl.Int64, strict=False)
        if whole.null_count() and ids is None:
            # Spreadsheets and pandas write whole numbers as 3.0 too.
            distinct = texts.unique()
            numbers = distinct.str.replace(r"[.,]0*$", "").cast(pl.Int64, strict=False)
            whole = texts.replace_strict(distinct, numbers)
        if not used:
            sheet.require(
                present | ~filled,
                column,
                "where a class belongs: fill it in, or rename this column if it is no class",
            )
        if ids is None and (whole.is_not_null().to_numpy() | ~filled).all():
            ids = whole.fill_null(0)
        elif labels is None:
            labels, label_column = texts, column
        else:
            continue
        used.append(column)
    if labels is None:
        return None if ids is None else ids.to_numpy(), NO_NAMES, used, True
    has_ids = ids is not None
    if ids is None:
        names = labels.filter(filled).unique(maintain_order=True)
        ids = labels.replace_strict(names, range(len(names)), default=0, return_dtype=pl.Int64)
    pairs = pl.DataFrame({"id": ids, "label": labels}).with_row_index().filter(filled)
    table: dict[int, str] = {}
    for row, class_id, label in pairs.unique(
        ["id", "label"], keep="first", maintain_order=True
    ).iter_rows():
        name = from_cell(label)
        if name and table.setdefault(class_id, name) != name:
            cause = f"but class {class_id} was {table[class_id]!r} before: give it one name"
            sheet.refuse(row, label_column, f"{cause}, or rename this column if it is no class")
    if len(used) > 1:  # A class with no name has its id as its label.
        table = {class_id: name for class_id, name in table.items() if name != str(class_id)}
    return ids.to_numpy(), ClassNames(table), used, has_ids


def _images(sheet: Sheet, columns: Columns) -> list[tuple[str | None, Indices]]:
    """Each image's name and rows, in the order of their first appearance."""
    count = len(sheet.cells)
    if not columns.images:
        return [(None, np.arange(count))]
    keys = pl.DataFrame([_texts(sheet, columns, column) for column in columns.images])
    for column, texts in zip(columns.images, keys, strict=True):
        if not columns.own and (present := (texts != "").to_numpy()).any():
            sheet.require(present, column, "where the image belongs: fill it in on every row")
    grouped = keys.with_row_index().group_by(keys.columns, maintain_order=True).agg("index")
    rows = grouped["index"].explode().to_numpy().astype(np.int64) if count else np.arange(0)
    ends = np.cumsum(grouped["index"].list.len().to_numpy(), dtype=np.int64)
    names = [from_cell(name) or None for name in grouped.to_series(0)]
    return list(zip(names, np.split(rows, ends)[:-1], strict=True))


def _record(
    path: str | None, found: Detections, sheet: Sheet, columns: Columns, rows: Indices
) -> Record:
    record = Record(path, found)
    for name, column in zip(MOMENT, columns.moment, strict=False):
        if text := (sheet.cells.item(int(rows[0]), column) or "").strip():
            try:
                number = float(text.replace(",", "."))
                record = record._replace(**{name: int(number) if number.is_integer() else number})
            except ValueError as error:
                sheet.refuse(int(rows[0]), column, f"which is wrong ({error})")
    return record


def _completed(
    found: Detections, sheet: Sheet, columns: Columns, first: int, rows: Indices
) -> Detections:
    """With the image's shape, and with what the optional columns hold."""
    fields: dict[str, Any] = {}
    column = columns.score
    try:
        sizes = []
        for column in columns.shape:
            if (size := sheet.cells.item(first, column)) is not None:
                sizes.append(int(size.strip().removesuffix(".0")))
        fields["image_shape"] = sizes or None
        for field, column in columns.optional.items():
            if any(cells := sheet.text(column).gather(rows).to_list()):
                fields[field] = from_cells(cells, field, fields["image_shape"])
        return found.replace(**fields)
    except (TypeError, ValueError, AttributeError) as error:
        sheet.refuse(first, column, f"and this or a later row of its image is damaged ({error})")
