const semver = require("./index.js");

let state = 1 + (Number(process.env.AUTOIMPROVE_SEED ?? 0) % 2147483646);
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
const version = () => `${below(9)}.${below(30)}.${below(30)}${below(8) ? "" : `-rc.${below(5)}`}`;
const range = () => `^${version()} || >=${version()} <${9 + below(9)}.0.0`;
const ranges = Array.from({ length: 20 }, range);

// How many inputs, how one is made, and the work that is timed.
const workloads = {
  sorting: [150, () => Array.from({ length: 400 }, () => semver.parse(version())), (list) => semver.sort(list)],
  ranges: [4000, range, (text) => new semver.Range(text)],
  satisfying: [30000, () => [version(), ranges[below(20)]], ([text, wanted]) => semver.satisfies(text, wanted, { includePrerelease: true })],
  parsing: [150000, version, (text) => semver.parse(text)],
  differences: [40000, () => [version(), version()], ([one, other]) => semver.diff(one, other)],
};

const name = process.argv[2], [count, make, work] = workloads[name];
const inputs = Array.from({ length: count }, make);
const start = performance.now(), cpuStart = process.cpuUsage();
for (const each of inputs) work(each);
console.log(`BENCH ${name}=${(performance.now() - start).toFixed(3)} ms`);
const { user, system } = process.cpuUsage(cpuStart);
console.log(`METRIC cpu_ms=${(user + system) / 1000}`);
