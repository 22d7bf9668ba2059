"""Save a model's raw output for a photo: python record_output.py MODEL.onnx PHOTO OUTPUT.npz"""

import sys

import numpy as np
import onnxruntime

import boxcull

model, photo, destination = sys.argv[1:]
session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
tensor, _ = boxcull.preprocess(photo, input_shape=640)
outputs = session.run(None, {session.get_inputs()[0].name: tensor})
names = [output.name for output in session.get_outputs()]
np.savez_compressed(destination, **dict(zip(names, outputs, strict=True)))
