// Loaded with --require: asks jest and vitest for their tests' names, whatever script starts them.
const FLAGS = { jest: "--verbose", vitest: "--reporter=verbose" };

const runner = /\/(jest|vitest)(?:\.m?js)?$/.exec(process.argv[1] || "")?.[1];
// A runner that the tests themselves start is left as it is, and so is one that has been given a reporter.
if (runner && !process.env.AUTOIMPROVE_ASKED_FOR_NAMES) {
  process.env.AUTOIMPROVE_ASKED_FOR_NAMES = "1";
  if (!process.argv.some((each) => each.startsWith("--reporter"))) process.argv.splice(2, 0, FLAGS[runner]);
}
