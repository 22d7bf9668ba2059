"""The 80 classes of COCO, in the order that detectors number them."""

from boxcull.names import as_class_names

_NAMES = """
person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant,
bear, zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard,
sports ball, kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle,
wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot,
hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop,
mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock,
vase, scissors, teddy bear, hair drier, toothbrush
"""

COCO_NAMES = as_class_names([name.strip() for name in _NAMES.split(",")])

# DETR numbers them by COCO's category ids, which run to 90 with these gaps.
_UNUSED = (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_BY_CATEGORY = dict(
    zip((n for n in range(91) if n not in _UNUSED), COCO_NAMES.values(), strict=True)
)
COCO_CATEGORY_NAMES = as_class_names([_BY_CATEGORY.get(n, str(n)) for n in range(91)])
