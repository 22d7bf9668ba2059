"""Draw images/methods.svg and images/rotated-box.svg from what boxcull really returns."""

from pathlib import Path

import numpy as np

import boxcull

# Mid-tones on no background, which read on a white page and on a dark one.
INK, BLUE, ORANGE = "#747d88", "#2f81f7", "#d9730d"
FONT = "-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"
PANEL_WIDTH, PANEL_HEIGHT, LEAST_SCORE, MODELS = 300, 225, 0.3, 3
# Centre, size and best score of five people: two close pairs, and one alone.
PEOPLE = np.array(
    [
        [44, 128, 60, 124, 0.95],
        [60, 141, 60, 124, 0.85],
        [134, 127, 58, 122, 0.92],
        [150, 138, 58, 122, 0.80],
        [240, 135, 64, 136, 0.90],
    ]
)
TORSO = [214, 116, 266, 166]


def candidates() -> boxcull.Detections:
    """Three jittered boxes on each person, one from each model, and one on a torso."""
    people = np.tile(PEOPLE, (MODELS, 1))
    jitter = np.random.default_rng(3).normal(0, 2.2, (len(people), 4))
    boxes = boxcull.convert_boxes(people[:, :4], "cxcywh", "xyxy") + jitter
    scores = people[:, 4] * np.repeat([1, 0.8, 0.65], len(PEOPLE))
    return boxcull.Detections([*boxes, TORSO], [*scores, 0.5])


def outcomes(given: boxcull.Detections) -> dict[str, boxcull.Detections]:
    def suppress(**options) -> boxcull.Detections:
        return boxcull.suppress(given, score_threshold=LEAST_SCORE, **options)

    models = [given[start : start + len(PEOPLE)] for start in (0, 5)] + [given[10:]]
    return {
        "Candidates": given,
        "Greedy, IoU 0.45": suppress(),
        "Greedy, IoU 0.7": suppress(iou_threshold=0.7),
        "Soft-NMS": suppress(method="soft"),
        "Matrix NMS": suppress(method="matrix"),
        "Merge, IoU 0.7": suppress(method="merge", iou_threshold=0.7),
        "Greedy, DIoU 0.45": suppress(overlap="diou"),
        "Greedy, over smaller 0.8": suppress(overlap="ios", iou_threshold=0.8),
        "Fusion of 3 models, IoU 0.7": boxcull.fuse(models, 0.7, score_threshold=LEAST_SCORE),
    }


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{words}</text>'


def person(x: float, y: float, width: float, height: float) -> str:
    top = y - height / 2
    return (
        f'<g opacity="0.25"><circle cx="{x}" cy="{top + 15}" r="13"/>'
        f'<rect x="{x - width / 2 + 3}" y="{top + 30}" width="{width - 6}" '
        f'height="{height - 32}" rx="18"/></g>'
    )


def panel(title: str, found: boxcull.Detections, scored: bool) -> list[str]:
    parts = [
        text(12, 20, title, 'font-size="15" font-weight="600"'),
        text(12, 37, f"{len(found)} boxes"),
        *(person(*row[:4]) for row in PEOPLE),
    ]
    for (x1, y1, x2, y2), score, _, _ in found:
        parts.append(
            f'<rect x="{x1:.1f}" y="{y1:.1f}" width="{x2 - x1:.1f}" height="{y2 - y1:.1f}" '
            f'fill="none" stroke="{BLUE}" stroke-width="{0.3 + 2.2 * score**2:.1f}"/>'
        )
        if scored:
            style = f'fill="{BLUE}" font-size="12" font-weight="600" text-anchor="end"'
            # The second of each pair is labelled below, so that no two scores collide.
            second = np.abs(PEOPLE[:, 0] - (x1 + x2) / 2).argmin() % 2
            parts.append(text(x2 - 3, y2 + 13 if second else y1 - 4, f"{score:.2f}", style))
    return parts


def methods() -> list[str]:
    parts = []
    for index, (title, found) in enumerate(outcomes(candidates()).items()):
        place = f"translate({index % 3 * PANEL_WIDTH} {index // 3 * PANEL_HEIGHT})"
        parts += [f'<g transform="{place}">', *panel(title, found, index > 0), "</g>"]
    return parts


def rotated_box() -> list[str]:
    x, y, width, height, degrees = 290, 165, 280, 120, 30
    box = [x, y, width, height, np.radians(degrees)]
    corners = boxcull.convert_boxes(box, "cxcywhr", "corners")
    line = f'fill="none" stroke="{INK}"'
    arrow = 'marker-end="url(#tip)"'
    outline = " ".join(f"{a:.1f},{b:.1f}" for a, b in corners)
    arc_end = f"{x + 100 * np.cos(box[4]):.1f} {y + 100 * np.sin(box[4]):.1f}"
    parts = [
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="10" markerHeight="10" '
        f'markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z" fill="{INK}"/>'
        "</marker>",
        f'<path d="M20 20h60" {line} {arrow}/><path d="M20 20v60" {line} {arrow}/>',
        text(86, 25, "x") + text(16, 97, "y"),
        f'<polygon points="{outline}" fill="{BLUE}" fill-opacity="0.1" stroke="{BLUE}" '
        'stroke-width="2"/>',
        f'<path d="M{x} {y}h200" {line} stroke-dasharray="4 4"/>',
        f'<g transform="translate({x} {y}) rotate({degrees})" text-anchor="middle">',
        f'<path d="M0 0h{width / 2}" {line}/>',
        text(0, -height / 2 - 9, "width"),
        text(0, -width / 2 - 9, "height", 'transform="rotate(-90)"'),
        "</g>",
        f'<path d="M{x + 100} {y}A100 100 0 0 1 {arc_end}" fill="none" stroke="{ORANGE}" '
        f'stroke-width="2" {arrow}/>',
        text(x + 124, y - 9, f"r = π/6 ({degrees}°)", f'fill="{ORANGE}" font-weight="600"'),
        f'<circle cx="{x}" cy="{y}" r="4"/>',
        text(x - 10, y + 4, "(cx, cy)", 'text-anchor="end"'),
    ]
    for index, corner in enumerate(corners):
        beside = corner + (corner - (x, y)) * 0.1 + (-4, 5)
        parts.append(text(*beside, str(index), f'fill="{BLUE}" font-weight="600"'))
    return parts


def save(name: str, width: int, height: int, font_size: int, parts: list[str]) -> None:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" '
        f'viewBox="0 0 {width} {height}" font-family="{FONT}" font-size="{font_size}" fill="{INK}">'
    )
    path = Path(__file__).parent / "images" / name
    path.write_text("\n".join([opening, *parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    save("methods.svg", 3 * PANEL_WIDTH, 3 * PANEL_HEIGHT + 5, 13, methods())
    save("rotated-box.svg", 540, 320, 15, rotated_box())
