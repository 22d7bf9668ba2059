"""A scene of slanted bars, and a detector that is always right about what it is shown."""

import cv2
import numpy as np

from boxcull import Detections

GEOMETRIES = ["boxes", "rotated_boxes", "masks", "keypoints"]


def paint(shape, bars):
    """Bar n, as cxcywhr, has n + 1 in channel 0. Channel 1 marks its two ends with 1 and 2."""
    image = np.zeros((*shape, 3), np.uint8)
    y, x = np.indices(shape) + 0.5
    for number, (cx, cy, length, width, angle) in enumerate(bars, 1):
        along = (x - cx) * np.cos(angle) + (y - cy) * np.sin(angle)
        across = (y - cy) * np.cos(angle) - (x - cx) * np.sin(angle)
        image[(abs(along) <= length / 2) & (abs(across) <= width / 2), 0] = number
        for end, sign in ((1, -1), (2, 1)):
            image[np.hypot(along - sign * (length / 2 - 5), across) <= 3, 1] = end
    return image


def find(image, geometry="boxes"):
    """All bars are of one class. A score depends on the pixels, so any fragment may be best."""
    boxes, scores, shapes = [], [], []
    for number in np.unique(image[..., 0][image[..., 0] > 0]):
        mask = image[..., 0] == number
        points = np.argwhere(mask)[:, ::-1] + 0.5
        boxes.append([*(points.min(axis=0) - 0.5), *(points.max(axis=0) + 0.5)])
        scores.append(0.5 + len(points) * 37 % 101 / 202)
        if geometry == "rotated_boxes":
            centre, (width, height), degrees = cv2.minAreaRect(points.astype(np.float32))
            shapes.append([*centre, width + 1, height + 1, np.radians(degrees)])
        elif geometry == "keypoints":
            ends = [points[image[..., 1][mask] == end] for end in (1, 2)]
            shapes.append([[*p.mean(axis=0), len(p) / 40] if len(p) else [0, 0, 0] for p in ends])
        else:
            shapes.append(mask)
    extra = {} if geometry == "boxes" or not boxes else {geometry: np.array(shapes)}
    return Detections(boxes, scores, image_shape=image.shape, **extra)
