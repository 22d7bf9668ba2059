"""`--explain`: where its pictures go. Paths are checked before any slow work."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from boxcull.cli.failures import UsageError
from boxcull.cli.flags import RESULTS
from boxcull.cli.notes import note

if TYPE_CHECKING:
    from boxcull.arrays import Array
    from boxcull.detections import Detections
    from boxcull.explaining.facts import Explanation

ExplainFlag = Annotated[
    str | None,
    Parameter(
        group=RESULTS,
        metavar="PATH",
        help="Draw the stages side by side, and which box removed which: a file, or a folder.",
    ),
]


class Explainer:
    def __init__(
        self,
        explain: str,
        draw: str | None,
        font: Path | None,
        images: Sequence[Path],
        other_inputs: Sequence[Path],
    ) -> None:
        from boxcull.cli.destinations import _picture_paths
        from boxcull.drawing.fonts import load_font
        from boxcull.formats.writing import check_outputs

        try:
            self._paths, self._font = _picture_paths(explain, images), font
        except UsageError as error:
            raise UsageError(str(error).replace("--draw", "--explain", 1)) from None
        drawn = {} if draw is None else _picture_paths(draw, images)
        inputs = [*images, *other_inputs, *filter(None, [font])]
        check_outputs([*self._paths.values(), *drawn.values()], inputs)
        load_font(None if font is None else str(font), 12)

    def save(self, facts: "Explanation", path: Path, image: "Array | None" = None) -> "Detections":
        """Write the picture for the image at `path`, and give the detections that it shows."""
        from boxcull.formats.writing import write_atomically
        from boxcull.media.images import encode_image

        target = self._paths[path]
        picture = facts.draw(path if image is None else image, font=self._font)
        write_atomically(target, [encode_image(picture, target.suffix)])
        note(f"Explained {path} in {target}")
        return facts.detections
