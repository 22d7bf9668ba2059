"""The largest inputs that are taken. Past these, a refusal comes before memory is asked for.

docs/limits.md lists them.
"""

from typing import NamedTuple


class Limit(NamedTuple):
    most: int
    unit: str
    cure: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise self.refusal(amount, subject)

    def refusal(self, amount: int, subject: str) -> ValueError:
        return ValueError(
            f"{subject} has {amount:,} {self.unit}, and the limit is {self.most:,}: {self.cure}"
        )


# Positions are int32, and a float32 score shares its 64-bit sort key with an index of 29 bits.
BOXES = Limit(500_000_000, "boxes", "drop low scores first, or work on one region at a time")
PAIRS = Limit(
    4_000_000_000, "pairs", "compare a few rows at a time, or use nms, which needs no such table"
)
# Keeps the area of any image within int64, and each side within OpenCV's int32.
SIDE = Limit(2_000_000_000, "pixels on a side", "check that it is (height, width)")
# OpenCV decodes up to 2**30.
IMAGE_PIXELS = Limit(
    1_000_000_000, "pixels", "shrink it, or save it as a tiled TIFF and detect by tiles"
)
# A mask is stored within its bounds, and its pixels are counted in uint32.
MASK_PIXELS = Limit(1_000_000_000, "pixels in its bounds", "check the image's size, or split it")
INPUT_PIXELS = Limit(250_000_000, "pixels", "use a smaller one, and detect by tiles")
TILES = Limit(10_000_000, "tiles", "use larger tiles, or less overlap")
ARCHIVE_BYTES = Limit(8_000_000_000, "bytes when unpacked", "save fewer images in each file")
JSON_DEPTH = Limit(100, "levels of nesting", "check that it is the right file")
