"""An explanation as one picture: three panels, over a chart of who removed whom."""

import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from boxcull.arrays import Floats, Indices
from boxcull.detections import Detections
from boxcull.drawing import Font, check_detections, draw
from boxcull.drawing.colors import class_colors
from boxcull.drawing.fonts import load_font
from boxcull.drawing.text import line_height, name_mask
from boxcull.explaining.wording import titles
from boxcull.extras import requires
from boxcull.geometry.conversion import convert_boxes
from boxcull.media.images import ChannelOrder, ImageLike, Pixels, check_channel_order, read_image
from boxcull.rules import by_row

with requires("images"):
    from PIL import Image, ImageDraw

if TYPE_CHECKING:
    from boxcull.explaining.facts import Explanation

_SIDE, _GAP, _HEADER, _LINE, _TEXT = 600, 16, 70, 24, 14
_LABELLED = 12  # With more labels than this, a panel cannot be read.
_CHART_LINES, _CHART_NAME = 24, 250
_INK, _FAINT, _RULE, _GREY = "#1f2328", "#59636e", "#d8dee4", "#a8a8a8"


def picture(
    facts: "Explanation", image: ImageLike | None, channel_order: ChannelOrder, font: Font | None
) -> Pixels:
    check_channel_order(channel_order)
    sheet = _Sheet(facts, image, channel_order, None if font is None else os.fspath(font))
    panels = sheet.candidates(), sheet.ties(), sheet.results()
    lines = math.ceil(min(len(sheet.winners), _CHART_LINES) / len(panels))
    top = _HEADER + panels[0].height + _GAP
    height = top + (lines + 3) * _LINE * bool(lines)
    page = Image.new("RGB", (len(panels) * (_SIDE + _GAP) + _GAP, height), "white")
    pen = ImageDraw.Draw(page)
    for column, (panel, (heading, detail)) in enumerate(zip(panels, titles(facts), strict=True)):
        left = _GAP + column * (_SIDE + _GAP)
        _write(pen, left, 24, heading, 24, _INK)
        _write(pen, left, 53, detail)
        page.paste(panel, (left, _HEADER))
    if lines:
        sheet.chart(page, top, lines)
    pixels = np.asarray(page)
    return (pixels[..., ::-1] if channel_order == "bgr" else pixels).copy()


class _Sheet:
    """Draws the parts. A winner is a candidate that removed or lowered others."""

    def __init__(
        self, facts: "Explanation", image: ImageLike | None, order: ChannelOrder, font: str | None
    ) -> None:
        self.facts, self.font, self.labels = facts, font, facts.candidates.labels
        if image is None:
            reach = facts.candidates.boxes[:, 2:].max(axis=0, initial=1)
            height, width = facts.candidates.image_shape or reach[::-1].tolist()
            self.photo = Image.new("RGB", (math.ceil(width), math.ceil(height)), "#606060")
        else:
            self.photo = Image.fromarray(read_image(image, order).copy_as("rgb"))
            check_detections(facts.detections, (self.photo.height, self.photo.width))
        self.scale = _SIDE / max(self.photo.size)
        self.size: Any = tuple(max(round(side * self.scale), 1) for side in self.photo.size)
        # Dimmed, so that thin lines show on any photo.
        self.dimmed = self.photo.resize(self.size).convert("L").point(lambda value: value * 0.45)
        self.outlines = self._outlines(facts.candidates)
        self.winners: list[int] = np.unique(facts.by[facts.by >= 0]).tolist()
        # Detections are numbered in their own order; any other winner follows them.
        numbered = dict.fromkeys([*facts.kept.tolist(), *self.winners])
        self.numbers = {row: number for number, row in enumerate(numbered, 1)}
        self.winners.sort(key=self.numbers.__getitem__)

    def candidates(self) -> Image.Image:
        fates, found = self.facts.fates, self.facts.candidates
        unwanted = np.isin(fates, ("other_class", "max_candidates"))
        rows = np.flatnonzero((fates != "low_score") & ~unwanted)
        panel = self._greyed(self.dimmed, np.flatnonzero(unwanted))
        few = len(rows) <= _LABELLED
        shown = self._scaled(found[rows])
        return self._draw(panel, shown, line_width=1 + few, show_labels=few, show_scores=few)

    def ties(self) -> Image.Image:
        facts, panel = self.facts, self.dimmed.convert("RGB")
        pen, losers = ImageDraw.Draw(panel, "RGBA"), np.flatnonzero(facts.by >= 0)
        few = len(losers) <= _LABELLED
        for row in losers[::-1]:
            color = self._color(facts.by[row])
            pen.polygon(self.outlines[row].ravel().tolist(), outline=(*color, 255 if few else 130))
        rows = np.flatnonzero(np.isin(facts.fates, ("outside", "max_detections", "kept")))
        untouched = rows[~np.isin(rows, self.winners) & (facts.by[rows] < 0)]
        panel = self._greyed(panel, untouched, "white")
        winners = self._numbered(facts.candidates[np.array(self.winners, np.int64)], self.winners)
        panel = self._draw(panel, winners, line_width=2, show_scores=False)
        pen = ImageDraw.Draw(panel)
        corners = self.outlines[:, 2].clip(3, np.array(self.size) - 4)
        taken: list[Floats] = []
        for row in losers:
            color, (x, y) = self._color(facts.by[row]), corners[row]
            pen.line([x, y, *corners[facts.by[row]]], color)
            _dot(pen, x, y, 3 if few else 2, color, "white" if few else color)
            if few:
                spot = np.array([max(x - 38, 0), max(y - 12, 10)])
                step = -18 if y > self.size[1] / 2 else 18
                while any((abs(spot - other) < (36, 18)).all() for other in taken):
                    spot[1] += step
                taken.append(spot)
        for row, (x, y) in zip(losers, taken, strict=False):
            pen.rectangle([x, y - 8, x + 33, y + 8], "white", self._color(facts.by[row]))
            _write(pen, x + 17, y, f"{facts.overlaps[row]:.2f}", 13, _INK, "mm")
        return panel

    def results(self) -> Image.Image:
        facts, photo = self.facts, self.photo
        found = self._numbered(facts.detections, facts.kept.tolist(), named=True)
        if facts.detections.masks is not None or facts.detections.keypoints is not None:
            whole = facts.detections.replace(class_ids=found.class_ids, class_names=None)
            width = max(round(2 / self.scale), 1)
            if whole.image_shape in (None, (photo.height, photo.width)):
                photo = draw(photo, whole, line_width=width, show_labels=False, show_scores=False)
        late = np.flatnonzero(np.isin(facts.fates, ("outside", "max_detections")))
        panel = self._greyed(photo.resize(self.size), late)
        return self._draw(panel, found, line_width=2, show_scores=len(found) <= _LABELLED)

    def chart(self, page: Image.Image, top: int, lines: int) -> None:
        """A line for each winner, with a dot at its overlap with each of its losers."""
        facts, pen = self.facts, ImageDraw.Draw(page)
        key = f"Each dot is a box, placed by its {facts.measure} with the numbered box that "
        key += (
            "removed it."
            if isinstance(facts.rules.method, str)
            else ("lowered it most. A hollow one still passed.")
        )
        _write(pen, _GAP, top + 8, f"{key} The dark mark is the threshold.", 15, _INK)
        groups = [[winner] for winner in self.winners]
        if len(groups) > _CHART_LINES:
            groups[_CHART_LINES - 1 :] = [self.winners[_CHART_LINES - 1 :]]
        for index, group in enumerate(groups):
            column, line = divmod(index, lines)
            left, y = _GAP + column * (_SIDE + _GAP), top + (line + 2) * _LINE + 6
            start, span = left + _CHART_NAME + 10, _SIDE - _CHART_NAME - 30
            pen.line([start, y, start + span, y], _RULE)
            for tick in np.linspace(0, 1, 5):
                pen.line([start + tick * span, y - 4, start + tick * span, y + 4], _RULE)
                if line == 0:
                    _write(pen, start + tick * span, y - 20, f"{tick:g}", 12, anchor="mm")
            losers = np.flatnonzero(np.isin(facts.by, group))
            self._name_line(page, left, y, group)
            count = f"{len(losers):,} {'box' if len(losers) == 1 else 'boxes'}"
            _write(pen, start - 12, y, count, anchor="rm")
            limits = by_row(facts.rules.iou_threshold, facts.candidates.class_ids[group])
            for x in start + span * np.unique(limits):
                pen.line([x, y - 9, x, y + 9], _INK, 2)
            for turn, row in enumerate(losers):
                color = self._color(facts.by[row])
                fill, edge = (
                    (color, "white") if facts.fates[row] == "suppressed" else ("white", color)
                )
                shift = (0, -5, 5)[turn % 3] * (len(losers) > 3)
                _dot(pen, start + span * facts.overlaps[row], y + shift, 4, fill, edge)

    def _name_line(self, page: Image.Image, left: int, y: int, group: list[int]) -> None:
        pen, row = ImageDraw.Draw(page), group[0]
        if len(group) > 1:
            _write(pen, left, y, f"{len(group):,} others", color=_INK)
            return
        colors = class_colors(self.numbers[row])
        pen.rectangle([left, y - 9, left + 30, y + 9], tuple(colors[:3]))
        _write(pen, left + 15, y, str(self.numbers[row]), color=tuple(colors[3:]), anchor="mm")
        found = self.facts.candidates
        name = name_mask(self.labels[row], int(found.class_ids[row]), self.font, _TEXT, 104)
        mask = Image.frombytes("L", (name.width, line_height(_TEXT)), name.coverage)
        pen.bitmap((left + 34, y - 9), mask, _INK)
        _write(pen, left + 36 + name.width, y, f"{found.scores[row]:.3f}", color=_INK)

    def _color(self, row: int) -> tuple[int, ...]:
        return tuple(class_colors(self.numbers[row])[:3])

    def _scaled(self, found: Detections) -> Detections:
        rotated = found.rotated_boxes
        return Detections(
            found.boxes * self.scale,
            found.scores,
            found.class_ids,
            class_names=found.class_names,
            rotated_boxes=None if rotated is None else rotated * ([self.scale] * 4 + [1]),
        )

    def _numbered(self, found: Detections, rows: list[int], named: bool = False) -> Detections:
        """With each box a class of its own, for a colour and a number that all the parts share."""
        named = named and len(rows) <= 2 * _LABELLED
        names = {
            self.numbers[row]: f"{self.numbers[row]} {self.labels[row] * named}" for row in rows
        }
        return self._scaled(found).replace(class_ids=list(names), class_names=names)

    def _outlines(self, found: Detections) -> Floats:
        scaled = self._scaled(found)
        if scaled.rotated_boxes is None:
            return scaled.boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        return np.asarray(convert_boxes(scaled.rotated_boxes, "cxcywhr", "corners"))

    def _greyed(self, panel: Image.Image, rows: Indices, color: str = _GREY) -> Image.Image:
        panel = panel.convert("RGB")
        for outline in self.outlines[rows]:
            ImageDraw.Draw(panel).polygon(outline.ravel().tolist(), outline=color)
        return panel

    def _draw(self, panel: Image.Image, found: Detections, **style: Any) -> Image.Image:
        return draw(panel, found, font=self.font, font_size=13, **style)


def _write(
    pen: ImageDraw.ImageDraw,
    x: float,
    y: float,
    text: str,
    size: int = _TEXT,
    color: Any = _FAINT,
    anchor: str = "lm",
) -> None:
    pen.text((x, y), text, color, load_font(None, size), anchor)


def _dot(pen: ImageDraw.ImageDraw, x: float, y: float, radius: int, fill: Any, edge: Any) -> None:
    pen.circle((round(x), round(y)), radius, fill, edge)
