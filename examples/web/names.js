// onnxruntime-web does not expose a model's metadata, so the names are read from its protobuf.
const METADATA_PROPS = 14, KEY = 1, VALUE = 2; // Field numbers in onnx.proto.

export function classNames(model) {
  const text = (bytes) => new TextDecoder().decode(bytes);
  for (const [number, bytes] of fields(model)) {
    if (number !== METADATA_PROPS) continue;
    const entry = new Map(fields(bytes));
    if (text(entry.get(KEY)) === "names") return JSON.parse(text(entry.get(VALUE)));
  }
  return [];
}

// The length-delimited fields of a message. The only others in these two messages are varints.
function* fields(bytes) {
  let at = 0;
  const varint = () => (bytes[at] >= 128 ? bytes[at++] - 128 + 128 * varint() : bytes[at++]);
  while (at < bytes.length) {
    const tag = varint(), value = varint();
    if (tag % 8 === 2) yield [tag >> 3, bytes.subarray(at, (at += value))];
  }
}
