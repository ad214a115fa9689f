const uri = require("./index.js");

let state = 1 + (Number(process.env.AUTOIMPROVE_SEED ?? 0) % 2147483646);
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;
const pick = (...choices) => choices[below(choices.length)];
const path = () => Array.from({ length: 2 + below(6) }, () => pick("..", ".", "api", "users", `v${below(99)}`)).join("/");
const host = () => pick(`www.site${below(999)}.example`, `cdn${below(9)}.example.org`, `10.0.${below(255)}.1`);
const address = () => `${pick("http", "https")}://${host()}/${path()}?page=${below(50)}`;

const name = process.argv[2];
const work = { parsing: ([base]) => uri.parse(base), resolving: ([base, relative]) => uri.resolve(base, relative) }[name];
const inputs = Array.from({ length: 30000 }, () => [address(), path()]);
const start = performance.now(), cpuStart = process.cpuUsage();
inputs.forEach(work);
console.log(`BENCH ${name}=${(performance.now() - start).toFixed(3)} ms`);
const { user, system } = process.cpuUsage(cpuStart);
console.log(`METRIC cpu_ms=${(user + system) / 1000}`);
