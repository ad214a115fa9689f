// Records the calls that tests and benchmarks make to a project's exports. Set-up loads it in a throwaway checkout.

const fs = require("node:fs");
const scope = require("./scope.json");
const { encode } = require("./values.cjs");

const MOST_CALLS_EACH = 1500, MOST_STEPS = 12, LONGEST = 20000;
const counts = new Map(), watched = new WeakMap();
// By object: the case that made it, and brought it to its present state.
const made = new WeakMap();
let busy = false;

// The project also calls itself while it loads, and after each `await`. Those calls are its own affair.
function calledFromScope() {
  const caller = String(new Error().stack).split("\n").slice(1).find((frame) => !frame.includes(__filename));
  return scope.some((file) => caller?.includes(`${file}:`));
}

// Runs a call. If it comes from outside the project, it is logged as `earlier` with one more step.
function record(earlier, step, args, run) {
  const key = `${earlier?.file} ${step.call}`;
  if (busy || !earlier) return run();
  let recorded = null;
  if ((counts.get(key) ?? 0) < MOST_CALLS_EACH && earlier.steps.length < MOST_STEPS) {
    // An object that the project makes for itself may be exported, so how it was made is still worth knowing.
    const inside = calledFromScope();
    if (inside && !step.new) return run();
    counts.set(key, (counts.get(key) ?? 0) + 1);
    for (const most of [Infinity, 100]) {
      try {
        const whole = { file: earlier.file, steps: [...earlier.steps, { ...step, args: args.map((each) => encode(each, most)) }] };
        const line = JSON.stringify(whole);
        if (line.length > LONGEST) continue;
        if (!inside) fs.appendFileSync(`${__dirname}/recorded.jsonl`, `${line}\n`);
        recorded = whole;
        if (line.length < LONGEST / 10) break;
      } catch {
        break; // Any value at all may come here, and the tests must go on.
      }
    }
  }
  busy = true;
  try {
    const result = run();
    if (recorded && step.new) made.set(result, recorded);
    else if (recorded && earlier.steps.length) Object.assign(earlier, recorded);
    return result;
  } finally {
    busy = false;
  }
}

function watchMethods(prototype) {
  for (const [name, { value, writable }] of Object.entries(Object.getOwnPropertyDescriptors(prototype ?? {}))) {
    if (typeof value !== "function" || !writable || name === "constructor" || name.startsWith("_")) continue;
    prototype[name] = new Proxy(value, {
      apply: (method, self, args) => record(made.get(self), { call: name }, args, () => Reflect.apply(method, self, args)),
    });
  }
}

// `path` leads from the module's exports to the value, with dots.
function watch(value, file, path, depth = 0) {
  const isFunction = typeof value === "function";
  if (!isFunction && (value === null || typeof value !== "object" || Array.isArray(value))) return value;
  const names = depth < 2 ? Object.getOwnPropertyNames(value) : [];
  for (const name of names) {
    const { value: member, writable } = Object.getOwnPropertyDescriptor(value, name);
    if (writable && member !== value && name !== "prototype" && !name.startsWith("_")) {
      value[name] = watch(member, file, path ? `${path}.${name}` : name, depth + 1);
    }
  }
  if (!isFunction) return value;
  if (!watched.has(value)) watchMethods(value.prototype);
  // A module that exports it again is nearer to the user, so its name wins.
  const place = watched.get(value) ?? {};
  Object.assign(place, { file, path });
  const start = () => ({ file: place.file, steps: [] });
  const proxy = place.proxy ?? new Proxy(value, {
    apply: (target, self, args) => record(start(), { call: place.path }, args, () => Reflect.apply(target, self, args)),
    construct: (target, args, as) => record(as === proxy && start(), { call: place.path, new: true }, args, () => Reflect.construct(target, args, as)),
  });
  watched.set(value, Object.assign(place, { proxy })).set(proxy, place);
  return proxy;
}

module.exports = { watch };
