import { loadDetector } from "./detector.js";
import { marks } from "./marks.js";

const $ = (selector) => document.querySelector(selector);
const chosen = {}; // The files that `detector` and `pixels` came from.
let detector, pixels;
let busy = false, stale = false;

// One update runs at a time. However much changes meanwhile, one more follows, with the last values.
async function refresh() {
  stale = true;
  if (busy) return;
  $("#result").ariaBusy = busy = true;
  while (stale) {
    stale = false;
    await update();
  }
  $("#result").ariaBusy = busy = false;
}

async function update() {
  await open("photo", async (file) => {
    pixels = undefined;
    $("figure").hidden = true;
    if (file) pixels = await readPhoto(file);
    $("figure").hidden = !pixels;
  });
  await open("model", async (file) => {
    const previous = detector;
    detector = undefined;
    await previous?.release();
    if (file) detector = await loadDetector(file);
  });
  $("#run-error").textContent = "";
  if (!detector || !pixels) {
    const missing = [!detector && "a model", !pixels && "a photo"].filter(Boolean);
    return show(`Choose ${missing.join(" and ")}.`);
  }
  try {
    const start = performance.now();
    const found = await detector.detect(pixels, $("#score").valueAsNumber, $("#iou").valueAsNumber);
    const time = Math.round(performance.now() - start);
    show(`${found.length} ${found.length === 1 ? "detection" : "detections"} in ${time} ms`, found);
  } catch (error) {
    show("The model could not be run.");
    $("#run-error").textContent = error.message ?? error;
  }
}

// Hands a picker's file to `read` if it has changed, and shows any failure below the picker.
async function open(id, read) {
  const [file] = $(`#${id}`).files;
  if (file === chosen[id]) return;
  chosen[id] = file;
  show("Working…");
  $(`#${id}-error`).textContent = "";
  await read(file).catch((error) => {
    $(`#${id}-error`).textContent = `${file.name}: ${error.message}`;
  });
}

async function readPhoto(file) {
  // Turned upright by its EXIF tag, with its colours as stored: the pixels that Python reads.
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" }).catch(() => {
    throw new Error("This browser cannot read it as a picture. Choose a JPEG, PNG or WebP file.");
  });
  const { width, height } = bitmap;
  const context = Object.assign($("canvas"), { width, height }).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const image = context.getImageData(0, 0, width, height);
  // The model ignores alpha, and would see transparent pixels as black. Python reads them as white.
  for (let at = 0; at < image.data.length; at += 4) {
    if (image.data[at + 3] === 0) image.data.fill(255, at, at + 4);
  }
  context.putImageData(image, 0, 0);
  return image;
}

function show(status, detections) {
  $("#status").textContent = status;
  $("#marks").replaceChildren(...(detections ? marks(detections, pixels) : []));
  $("#json").textContent = JSON.stringify(detections, null, 2) ?? "";
  $("details").hidden = !detections;
}

$("form").addEventListener("input", ({ target }) => {
  if (target.type === "range") $(`#${target.id}-value`).value = target.valueAsNumber.toFixed(2);
  refresh();
});
refresh(); // For files that were chosen before this script had loaded.
