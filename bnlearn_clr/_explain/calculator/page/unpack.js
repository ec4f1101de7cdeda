// The model as the page holds it: JSON, with each large array as base64 of little-endian numbers.

const PACKINGS = {
  float64: (buffer) => new Float64Array(buffer),
  int16: (buffer, unit) => Float64Array.from(new Int16Array(buffer)).map((n) => n * unit),
  asinh: (buffer, unit) => PACKINGS.int16(buffer, unit).map(Math.sinh),
};

function unpack(json) {
  return JSON.parse(json, (_, value) => {
    if (!value?.packing) return value;
    const text = atob(value.base64);
    const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    return PACKINGS[value.packing](bytes.buffer, value.unit);
  });
}
