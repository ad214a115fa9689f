// With no argument, the benchmark. With `oracle`, many more inputs, and their results.
const parse = require(process.cwd());

const OPTIONS = { boolean: ["v"], string: ["name"], alias: { o: "out" }, default: { level: 1 } };
const USUAL = ["--name", "x", "-v", "--port=80", "--no-cache", "-o", "a.txt", "-xn5", "--db.host", "h", "-abc", "file"];
const ODD = [
  "--", "-", "true", "false", "trueish", "-5", "1e3", "1.", ".5", "0x1F", "0x", "x0x1", "--v=false", "--v=", "--=", "-a=1", "-a-",
  "-n1x", "-n-2.5", "-/", "--a.b.c", "--a", "--a=b=c", "--out", "--level", "--no-", "a--no-b", "---x", "-v5", "", "x-y", "5a", "--db",
];
const MORE = [
  {}, { boolean: true }, { stopEarly: true }, { "--": true }, { string: ["_", "o"] }, { boolean: ["out", "a"] },
  { default: { "db.host": 1, o: "d", v: true } }, { alias: { a: ["v", "name"] } },
];
let state = 1;
const pick = (items) => items[(state = (state * 48271) % 2147483647) % items.length];

if (!process.argv[2]) {
  for (let left = 200; left; left--) parse([...USUAL, "--", String(left)], OPTIONS);
} else {
  const results = [];
  for (let left = 10000; left; left--) {
    const args = Array.from({ length: pick([1, 2, 3, 5]) }, () => pick(pick([USUAL, ODD])));
    try {
      results.push(JSON.stringify(parse(args, { ...pick([OPTIONS, {}]), ...pick(MORE) })));
    } catch (error) {
      results.push(error.name);
    }
  }
  console.log(results.join("\n"));
}
