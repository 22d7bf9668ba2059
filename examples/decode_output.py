"""From a YOLOv8 output tensor to boxes on the photo. Needs only NumPy and Numba."""

from pathlib import Path

import numpy as np

import boxcull

# With a model at hand: output = session.run(None, {"images": tensor})[0]
output = np.load(Path(__file__).with_name("coffee-yolov8n.npz"))["output0"]  # (1, 84, 8400)

# The photo, 400 high and 600 wide, was letterboxed into 640 x 640. boxcull.preprocess does that,
# and returns this transform beside the tensor.
transform = boxcull.Transform.letterbox((400, 600), 640)

detections = boxcull.postprocess(output, transform, score_threshold=0.25, iou_threshold=0.45)
print(detections)

for (x1, y1, x2, y2), score, _, label in detections:
    print(f"{label}: {x2 - x1:.0f} x {y2 - y1:.0f} pixels, score {score:.2f}")
