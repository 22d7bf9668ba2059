"""A CSV file as cells of text, and the way that it was saved, so that it can be saved so again."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import numpy as np

from boxcull.arrays import Array, Floats
from boxcull.extras import requires
from boxcull.formats.csv_cells import FORMULA, NUMBER, disarmed
from boxcull.formats.csv_columns import find_box
from boxcull.formats.records import as_text

with requires("files"):
    import polars as pl

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50


class Sheet:
    """The table in a CSV file, below any title lines.

    Attributes:
        header: The columns' names.
        cells: The rows below it, but for blank ones and repeats of the header.
    """

    def __init__(self, content: bytes, path: Path) -> None:
        self.path = path
        self._bom = codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8)
        text = as_text(content, path)
        self._find_header(text)
        self._body = text[self._start :]
        names = [str(at) for at in range(len(self.header))]
        try:
            cells = pl.read_csv(
                # With the header, so that its width is the table's.
                (self._delimiter.join(names) + "\n" + self._body).encode(),
                separator=self._delimiter,
                infer_schema=False,
            )
            is_exact = self._newline != "\r" and not self._has_bare_quotes()
        except pl.exceptions.PolarsError:
            is_exact = False
        if not is_exact:
            rows = [[cell or None for cell in row] for _, row in self._rows()]
            columns = zip(names, zip(*rows, strict=True), strict=False)
            cells = pl.DataFrame(dict(columns), schema=dict.fromkeys(names, pl.String))
        blank = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        repeated = pl.all_horizontal(
            pl.col(name).fill_null("").str.strip_prefix("\ufeff") == title
            for name, title in zip(names, self.header, strict=True)
        )
        filled = ~cells.select(blank | repeated).to_series()
        self._places = filled.arg_true()
        self.cells = cells if filled.all() else cells.filter(filled)
        self._comma = False

    def _has_bare_quotes(self) -> bool:
        """A quote inside an unquoted cell, as in 12" plate, makes Polars join rows."""
        if '"' not in self._body:
            return False
        quoted = rf'(^|[\n{self._delimiter}])"(?:[^"]|"")*"'
        return bool(pl.Series([self._body]).str.replace_all(quoted, "").str.contains('"').item())

    def _find_header(self, text: str) -> None:
        lines = itertools.islice(re.finditer(r"([^\r\n]*)(\r\n|\r|\n|$)", text), _TITLE_LINES)
        for line, delimiter in itertools.product(lines, _DELIMITERS):
            self.header = _split(line[1], delimiter)
            if find_box(self.header):
                self._titles = text[: line.start()].splitlines()
                self._delimiter, self._newline, self._start = delimiter, line[2] or "\n", line.end()
                return
        raise ValueError(
            f"{self.path} has no header that names a box's columns: start it with a line such as "
            "x1,y1,x2,y2,score,class or left,top,width,height,confidence,label"
        )

    @property
    def header_line(self) -> int:
        return len(self._titles) + 1

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row and its line, the slow way."""
        csv.field_size_limit(2**31 - 1)
        stream = io.StringIO(self._body, newline="")
        reader = csv.reader(stream, delimiter=self._delimiter, strict=True)
        width, line = len(self.header), self.header_line + 1
        try:
            for row in reader:
                if "".join(row[width:]).strip():
                    raise ValueError(
                        f"{self.path}, line {line} has {len(row)} cells, and the header {width}: "
                        f"put quotes around a cell that holds {self._delimiter!r}"
                    )
                yield line, row[:width] + [""] * (width - len(row))
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"{self.path}, line {line}: {error}: mend its quotes") from None

    def refuse(self, row: int, column: int, cause: str) -> NoReturn:
        line, cells = next(itertools.islice(self._rows(), self._places[row], None))
        value = repr(cells[column][:40]) if cells[column].strip() else "empty"
        name = self.header[column].strip()
        raise ValueError(f"{self.path}, line {line}: {name} is {value}, {cause}")

    def require(self, good: Array, column: int, cause: str) -> None:
        if not good.all():
            self.refuse(int(good.argmin()), column, cause)

    def text(self, column: int) -> pl.Series:
        return self.cells.to_series(column)

    def numbers(self, columns: list[int]) -> Floats:
        """These columns, with NaN for what is no number. A file has one decimal mark."""
        texts = self.cells.select(pl.nth(columns))
        parsed = texts.cast(pl.Float64, strict=False)
        if parsed.null_count().row(0) != texts.null_count().row(0):
            texts = texts.select(pl.all().str.strip_chars())
            self._check_marks(texts, columns)
            parsed = texts.select(
                pl.all().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            )
        return np.array(parsed.to_numpy(), order="C").reshape(-1, len(columns))

    def _check_marks(self, texts: pl.DataFrame, columns: list[int]) -> None:
        def matching(pattern: str) -> Array:
            return texts.select(pl.all().str.contains(pattern).fill_null(False)).to_numpy()

        def all_group(cells: Array, mark: str) -> bool:
            pattern = rf"^[+\-]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+([^{mark}0-9][0-9]*)?$"
            return bool(cells.any() and (cells == matching(pattern)).all())

        commas, points = matching(","), matching(r"\.")
        self._comma = bool(commas.any())
        if self._comma and (points.any() or all_group(commas, ",")):
            # The mistaken mark is likely one that always parts thousands, or else the rarer.
            blames_points = all_group(points, ".") or points.sum() < commas.sum()
            odd = points if blames_points and not all_group(commas, ",") else commas
            row, at = np.argwhere(odd)[0].tolist()
            cause = "where the mark may part decimals or thousands"
            self.refuse(row, columns[at], f"{cause}: use one decimal mark, and none for thousands")

    def spell(self, values: Floats) -> pl.Series:
        texts = pl.Series(values).cast(pl.String)
        return texts.str.replace(".", ",", literal=True) if self._comma else texts

    def encode(self, cells: pl.DataFrame) -> bytes:
        """These rows in place of the file's own."""
        top = io.StringIO()
        rows = [*(_split(title, self._delimiter) for title in self._titles), self.header]
        writer = csv.writer(top, delimiter=self._delimiter, lineterminator=self._newline)
        writer.writerows(map(disarmed, row) for row in rows)
        file = io.BytesIO()
        file.write(self._bom + top.getvalue().encode())
        pl.DataFrame(map(_disarmed, cells)).write_csv(
            file, include_header=False, separator=self._delimiter, line_terminator=self._newline
        )
        return file.getvalue()


def _disarmed(cells: pl.Series) -> pl.Series:
    formulas = cells.str.contains(f"^{FORMULA}").fill_null(False)
    if not formulas.any():
        return cells
    formulas &= ~cells.str.contains(f"^{NUMBER}$").fill_null(True)
    return ("'" + cells).zip_with(formulas, cells).alias(cells.name)


def _split(line: str, delimiter: str) -> list[str]:
    # A longer line is no header, and the csv module would refuse it.
    return next(csv.reader([line[:100_000]], delimiter=delimiter))
