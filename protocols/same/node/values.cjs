// Arguments as JSON. What JSON lacks is an object with the key "$".

const MAKERS = {
  undefined: () => undefined,
  number: Number,
  bigint: BigInt,
  regexp: ([source, flags]) => new RegExp(source, flags),
  date: (time) => new Date(time),
  buffer: (text) => Buffer.from(text, "latin1"),
  bytes: (text) => new Uint8Array(Buffer.from(text, "latin1")),
  map: (pairs) => new Map(pairs),
  set: (items) => new Set(items),
  bare: (fields) => Object.assign(Object.create(null), fields),
};

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, each]) => [key, change(each)]));

// Throws for a value that cannot be written, such as a function. Long texts and lists are cut to `most`.
function encode(value, most = Infinity, depth = 0) {
  const tagged = (kind, held) => ({ $: kind, v: held });
  const inner = (each) => encode(each, most, depth + 1);
  if (depth > 12) throw new Error("too deep");
  if (typeof value === "string") return value.slice(0, 10 * most);
  if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
  if (["undefined", "number", "bigint"].includes(typeof value)) return tagged(typeof value, String(value));
  if (Array.isArray(value)) return Array.from(value.slice(0, most), inner);
  if (value instanceof RegExp) return tagged("regexp", [value.source, value.flags]);
  if (value instanceof Date) return tagged("date", value.getTime());
  if (value instanceof Uint8Array) return tagged(Buffer.isBuffer(value) ? "buffer" : "bytes", inner(Buffer.from(value).toString("latin1")));
  if (value instanceof Map || value instanceof Set) return tagged(value instanceof Map ? "map" : "set", inner([...value]));
  const parent = typeof value === "object" && !("$" in value) && Object.getPrototypeOf(value);
  if (parent === null) return tagged("bare", mapValues(value, inner));
  // A test runner may have an Object of its own.
  if (parent && Object.getPrototypeOf(parent) === null) return mapValues(value, inner);
  throw new Error("cannot be written");
}

function decode(value) {
  if (Array.isArray(value)) return value.map(decode);
  if (value === null || typeof value !== "object") return value;
  return "$" in value ? MAKERS[value.$](decode(value.v)) : mapValues(value, decode);
}

module.exports = { encode, decode };
