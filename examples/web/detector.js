// Runs a model from `boxcull embed --threshold-inputs`. This file and names.js are all an app needs.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { classNames } from "./names.js";

ort.env.wasm.proxy = true; // In a worker, so that the page stays responsive.

const CURE = "boxcull embed model.onnx -o ready.onnx --threshold-inputs";

export async function loadDetector(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  // The worker takes over each buffer that it is given, so it gets copies.
  const session = await ort.InferenceSession.create(bytes.slice()).catch((error) => {
    throw new Error(`It could not be loaded as an ONNX model. ONNX Runtime says: ${error.message ?? error}`);
  });
  try {
    checkInterface(session);
    const names = classNames(bytes);
    return {
      detect: (pixels, score, iou) => detect(session, names, pixels, score, iou),
      release: () => session.release(),
    };
  } catch (error) {
    await session.release();
    throw error;
  }
}

function checkInterface({ inputNames, outputNames }) {
  const lacks = (names, ...wanted) => !wanted.every((name) => names.includes(name));
  if (lacks(outputNames, "boxes", "scores", "class_ids")) {
    throw new Error(`It has no post-processing inside. Add it with:\n${CURE}`);
  }
  if (lacks(inputNames, "image")) {
    throw new Error(`It does not take pixels. Embed the original without --no-preprocess:\n${CURE}`);
  }
  if (lacks(inputNames, "score_threshold", "iou_threshold")) {
    throw new Error(`Its thresholds are fixed, and the sliders need inputs. Embed the original with:\n${CURE}`);
  }
}

// `pixels` is an ImageData. The detections come best first, in its pixels.
async function detect(session, names, pixels, score, iou) {
  const { boxes, scores, class_ids, keypoints } = await session.run({
    image: new ort.Tensor("uint8", new Uint8Array(pixels.data), [pixels.height, pixels.width, 4]),
    score_threshold: new ort.Tensor("float32", [score], [1]),
    iou_threshold: new ort.Tensor("float32", [iou], [1]),
  });
  return Array.from(class_ids.data, (id, at) => ({
    name: String(names[id] ?? id),
    class_id: id,
    score: scores.data[at],
    box: nested(boxes.data, boxes.dims, at),
    keypoints: keypoints && nested(keypoints.data, keypoints.dims, at),
  }));
}

// Entry `at` of a flat tensor, as nested arrays.
function nested(data, [, length, ...rest], at) {
  if (length === undefined) return data[at];
  return Array.from({ length }, (_, index) => nested(data, [length, ...rest], at * length + index));
}
