// What a caller can see of a value or a module, whichever way it is stored.
//
// An object of a class is read by the attributes that settings.json lists for that class, and a module by the exports
// listed there. So a field may become a getter, and a cache or a helper may be added, but none may change or go.

const settings = require("./settings.json");

const DEEPEST = 8, MOST_ITEMS = 2000;
const attributes = new Map(Object.entries(settings.attributes));
const isPublic = (name) => !name.startsWith("_");
const classOf = (value) => Object.getPrototypeOf(value)?.constructor?.name;
// By class, the attributes that `show` has met. Set-up alone collects them.
let met = null;

function show(value, path = []) {
  if (typeof value === "number") return Object.is(value, -0) ? "-0" : String(Number(value.toPrecision(Number.isInteger(value) ? 21 : 9)));
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "function";
  if (value === null || typeof value !== "object" || value instanceof RegExp) return String(value);
  if (path.includes(value) || path.length > DEEPEST) return "...";
  if (value instanceof Date) return `Date(${value.getTime()})`;
  const inner = (each) => show(each, [...path, value]), kind = classOf(value);
  if (Symbol.iterator in value) {
    const items = [];
    for (const each of value) if (items.push(inner(each)) >= MOST_ITEMS) break;
    const label = Array.isArray(value) ? "" : typeof value.next === "function" ? "iterator" : kind;
    return `${label}[${items.join(", ")}]`;
  }
  const fields = [];
  for (const name of namesToShow(value, kind)) {
    const field = read(value, name);
    // A caller reads `undefined` whether or not the key is there.
    if (field !== undefined) fields.push(`${name}: ${inner(field)}`);
  }
  const label = value instanceof Error ? String(value) : kind === "Object" ? "" : kind ?? "bare";
  return `${label}{${fields.join(", ")}}`;
}

function read(owner, name) {
  try {
    return owner[name];
  } catch (error) {
    return `unreadable (${error?.name})`;
  }
}

function namesToShow(value, kind) {
  // A plain object is data, so all of its keys count, and so does their order.
  if (kind === "Object" || kind === undefined) return Object.keys(value);
  if (attributes.has(kind)) return attributes.get(kind);
  const fields = Object.keys(value).filter(isPublic).sort();
  if (!met) return fields;
  const names = [...fields, ...inherited(value, (member) => member.get).filter((name) => holdsData(value, name))];
  met.set(kind, new Set([...(met.get(kind) ?? []), ...names]));
  return names;
}

// A getter that makes a new object each time, such as a matrix's `inverse`, could be followed without end.
function holdsData(value, name) {
  const first = read(value, name);
  return Array.isArray(first) || Object.is(first, read(value, name));
}

// The public names on a value's prototypes, short of Object's, whose descriptors are `wanted`.
function inherited(value, wanted) {
  const prototype = Object.getPrototypeOf(value);
  if (!prototype || prototype === Object.prototype) return [];
  return [...own(prototype, wanted), ...inherited(prototype, wanted)];
}

function own(value, wanted) {
  const members = Object.entries(Object.getOwnPropertyDescriptors(value));
  return members.filter(([name, member]) => isPublic(name) && name !== "constructor" && wanted(member)).map(([name]) => name);
}

// The empty name stands for the module itself.
const exported = (module, name) => (name ? read(module, name) : module);

// Each export's name, and the names of its methods.
function listExports(module) {
  const hasMembers = module && !Array.isArray(module) && typeof module !== "string";
  const methods = (value) => {
    const prototype = typeof value === "function" && value.prototype;
    return prototype ? own(prototype, (member) => typeof member.value === "function").sort() : [];
  };
  const names = ["", ...(hasMembers ? Object.keys(module).filter(isPublic).sort() : [])];
  return Object.fromEntries(names.map((name) => [name, methods(exported(module, name))]));
}

function showExport(module, name, methods) {
  const value = exported(module, name);
  if (typeof value !== "function") return typeof value;
  const present = methods.filter((method) => typeof read(value.prototype ?? {}, method) === "function");
  return [`function of ${value.length}`, ...present].join(" ");
}

// By class, the attributes of the objects that are shown during `work`.
async function listAttributes(work) {
  met = new Map();
  await work();
  return Object.fromEntries([...met].map(([kind, names]) => [kind, [...names].sort()]));
}

module.exports = { show, showExport, listAttributes, listExports };
