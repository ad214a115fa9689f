// Prints what this project's exports do, so that two versions of it can be compared.
//
// autoimprove runs this on the baseline and on each candidate with one AUTOIMPROVE_SEED, and the output must match.
// It is yours to edit, and so are the files beside it:
//
//     calls.jsonl     One case a line, recorded from the tests and the benchmark. Add or delete lines freely.
//     settings.json   The exports to print, the attributes to show of each class, and how many varied cases to run.
//
// `--full` prints long lines whole.

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");
const settings = require("./settings.json");
const { listAttributes, listExports, show, showExport } = require("./show.cjs");
const { decode } = require("./values.cjs");
const { Variations } = require("./vary.cjs");

// Where the baseline ends a line with this, autoimprove accepts any line from the candidate.
const NO_ANSWER = "[no answer]";
// Node's own messages change with the way that code is written.
const MISUSE = /Cannot (read|set|convert|use|destructure|create)|is not (a function|iterable|a constructor)|call stack|Invalid (array|string) length/;
const SIDE_EFFECT = new Error("has side effects"), UNSETTLED = new Error("never settles");
const SLICE_MS = 50, MOST_SLOW = 4;
const modules = {}, lines = [];
const withinTime = new vm.Script("work()"), context = vm.createContext({ work: null });

function find(file, path) {
  let owner, value = modules[file];
  for (const name of path.split(".").filter(Boolean)) [owner, value] = [value, value[name]];
  return [owner, value];
}

// Yields each promise that a call returns, to be resumed with what it settles to.
function* outcome({ file, steps }) {
  const seen = [];
  let instance;
  for (const step of steps) {
    const args = decode(step.args), before = args.map((each) => show(each));
    try {
      const [owner, target] = instance ? [instance, instance[step.call]] : find(file, step.call);
      const result = step.new ? (instance = new target(...args)) : target.apply(owner, args);
      seen.push(show(typeof result?.then === "function" ? yield result : result));
      args.forEach((each, at) => show(each) !== before[at] && seen.push(`argument ${at + 1} is now ${show(each)}`));
    } catch (error) {
      if (error === SIDE_EFFECT || MISUSE.test(error?.message)) return `throws ${error.name} ${NO_ANSWER}`;
      seen.push(`throws ${error}`);
      if (step.new) break;
    }
  }
  return seen.join("; ");
}

// How a case goes on once its promise has settled. Node would quietly exit on one that never does.
function resumption(running, promise) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, 1000 * settings.seconds_a_case, UNSETTLED);
    Promise.resolve(promise)
      .then((value) => resolve(() => running.next(value)), (error) => resolve(() => running.throw(error)))
      .finally(() => clearTimeout(timer));
  });
}

// Starting a time limit costs more than most calls do, so one limit covers all the cases that start within a slice.
async function outcomes(cases, mostSlow = Infinity) {
  const seen = [];
  let slow = 0, running, resume, promise;
  context.work = () => {
    for (const until = performance.now() + SLICE_MS; seen.length < cases.length && performance.now() < until; ) {
      const { done, value } = running ? resume() : (running = outcome(cases[seen.length])).next();
      if (!done) return void (promise = value);
      seen.push(value);
      running = null;
    }
  };
  while (seen.length < cases.length && slow < mostSlow) {
    try {
      withinTime.runInContext(context, { timeout: 1000 * settings.seconds_a_case + SLICE_MS });
      if (promise) resume = await resumption(running, promise);
    } catch (error) {
      if (error?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT" && error !== UNSETTLED) throw error;
      seen.push(`too slow ${NO_ANSWER}`);
      [running, slow] = [null, slow + 1];
    }
    promise = null;
  }
  return cases.map((_, at) => seen[at] ?? `not run ${NO_ANSWER}`);
}

function emit(name, seen) {
  const short = (text, limit) => {
    const line = JSON.stringify(text.replaceAll(process.cwd(), ".")).slice(1, -1).replaceAll('\\"', '"');
    const sum = () => createHash("sha1").update(line).digest("hex").slice(0, 8);
    return line.length <= limit || process.argv.includes("--full") ? line : `${line.slice(0, limit)}... (checksum ${sum()})`;
  };
  lines.push(`${short(name, 600)} -> ${short(seen, 1200)}\n`);
}

const describe = ({ file, steps }) =>
  `${file} ${steps.map((step) => `${step.new ? "new " : ""}${step.call}(${JSON.stringify(step.args).slice(1, -1)})`).join(".")}`;

// A varied argument could name any file or host, so a call that tries to write or connect is stopped.
function stopSideEffects() {
  const refuse = (owner, pattern) => {
    for (const name of Object.keys(owner)) if (pattern.test(name)) owner[name] = () => { throw SIDE_EFFECT; };
  };
  for (const each of [fs, fs.promises]) refuse(each, /^(writeFile|appendFile|rm|unlink|mkdir|rename|copyFile|cp|chmod|symlink|truncate|createWriteStream)/);
  refuse(require("node:child_process"), /^(exec|spawn|fork)/);
  refuse(require("node:net").Socket.prototype, /^connect$/);
  process.exit = (code) => { throw new Error(`exits with ${code}`); };
  require("node:module").syncBuiltinESMExports();
}

async function main() {
  const write = process.stdout.write.bind(process.stdout), { exit } = process;
  process.stdout.write = process.stderr.write.bind(process.stderr);
  const cases = fs.readFileSync(`${__dirname}/calls.jsonl`, "utf8").split("\n").filter((line) => line.trim()).map((line) => JSON.parse(line));
  for (const file of settings.modules) {
    const loaded = await import(pathToFileURL(file));
    modules[file] = /^\s*export\b/m.test(fs.readFileSync(file, "utf8")) ? loaded : loaded.default;
  }
  stopSideEffects();
  const print = (some, seen) => some.forEach((each, at) => emit(describe(each), seen[at]));
  const variations = new Variations(cases, settings.words, Number(process.env.AUTOIMPROVE_SEED ?? 0));
  const varied = Array.from({ length: settings.variations }, () => variations.next());
  if (process.argv.includes("--names")) {
    // Set-up completes settings.json with this.
    const exports = Object.fromEntries(settings.modules.map((file) => [file, listExports(modules[file])]));
    const attributes = await listAttributes(async () => {
      await outcomes(cases);
      await outcomes(varied, MOST_SLOW);
    });
    lines.push(JSON.stringify({ exports, attributes }));
  } else if (process.argv.includes("--recorded")) {
    // Set-up chooses the cases by this.
    for (const each of cases) {
      const started = performance.now();
      print([each], await outcomes([each]));
      console.error(`seconds ${((performance.now() - started) / 1000).toFixed(6)}`);
    }
  } else {
    print(cases, await outcomes(cases));
    for (const [file, exports] of Object.entries(settings.exports)) {
      for (const [name, methods] of Object.entries(exports)) emit(`${file} ${name}`.trim(), showExport(modules[file], name, methods));
    }
    print(varied, await outcomes(varied, MOST_SLOW));
  }
  write(lines.join(""), () => exit(0));
}

main();
