// Boxes, labels and keypoints as elements over the photo, so that they are sharp at any size.
const VISIBLE = 0.5;

export function marks(detections, { width, height }) {
  const across = (x) => `${(100 * x) / width}%`, down = (y) => `${(100 * y) / height}%`;
  // The best is drawn last, on top.
  return detections.toReversed().flatMap(({ name, class_id, score, box, keypoints = [] }) => {
    const mark = (className, style, text = "") => {
      const element = document.createElement("div");
      Object.assign(element, { className, textContent: text }); // A name is text, never markup.
      Object.assign(element.style, style);
      element.style.setProperty("--hue", 150 + 137.5 * class_id);
      return element;
    };
    const [x1, y1, x2, y2] = box;
    // A label grows towards the wider side, and so stays within the photo.
    const side = x1 <= width - x2 ? { left: across(x1) } : { right: across(width - x2) };
    return [
      mark("box", { left: across(x1), top: down(y1), width: across(x2 - x1), height: down(y2 - y1) }),
      mark("label", { ...side, top: `max(0px, ${down(y1)} - 1lh)` }, `${name} ${score.toFixed(2)}`),
      ...keypoints
        .filter(([, , confidence = 1]) => confidence >= VISIBLE)
        .map(([x, y]) => mark("point", { left: across(x), top: down(y) })),
    ];
  });
}
