"""Which of the project's files a shell command runs, as opposed to merely reads."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

_PYTHON = re.compile(r"(?:python|pypy)[0-9.]*|py|coverage")
_SHELLS = {"bash", "sh", "zsh", "dash", "ksh", "fish"}
_INTERPRETERS = {
    "source", ".", "node", "nodejs", "deno", "bun", "tsx", "ts-node", "ruby", "perl", "php", "lua", "luajit",
    "Rscript", "julia", "elixir", "java", "pwsh", "swift", "torchrun", "k6",
}  # fmt: skip
_TEST_RUNNERS = {"pytest", "py.test", "unittest", "jest", "vitest", "mocha", "rspec", "bats"}
# Programs and keywords that run the command which follows them.
_WRAPPERS = {
    *("env", "time", "timeout", "nice", "taskset", "exec", "command", "nohup", "stdbuf", "xargs", "xvfb-run"),
    *("uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda", "npx", "bunx", "bundle", "perf"),
    *("valgrind", "hyperfine", "if", "then", "else", "elif", "do", "while", "until", "!", "{"),
}
_WRAPPER_VERBS = ("run", "exec", "stat")
_RECIPES = {
    **dict.fromkeys(("make", "gmake"), ("GNUmakefile", "makefile", "Makefile")),
    **dict.fromkeys(("npm", "yarn", "pnpm"), ("package.json",)),
    "just": ("justfile", "Justfile", ".justfile"),
    "rake": ("Rakefile",),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
}
_FOLDER_FLAGS = ("-C", "--directory", "--prefix", "--cwd", "--dir")
_FILE_FLAGS = ("-f", "--file", "--makefile", "--justfile")
_PRELOAD_FLAGS = ("-r", "--require", "--import", "--loader")
_DEEPEST = 5
_TASK = re.compile(r"\b(npm|pnpm|yarn|bun|make|just) +(?:run +)?(?:-\S+ +)*([\w:-]+)")


@dataclass
class Invoked:
    """What a command runs."""

    files: Collection[str]
    scripts: list[str] = field(default_factory=list)
    # Paths without `.py` at which a new file would be imported in place of a `-m` module.
    modules: list[str] = field(default_factory=list)
    # Folders that Python searches before its own library.
    import_folders: set[str] = field(default_factory=set)
    # Recipe files that would take over if they were created.
    recipes: list[str] = field(default_factory=list)

    def read(self, command: str, folder: str = ".", depth: int = 0) -> None:
        outer: list[str] = []
        for words in _simple_commands(command) if depth < _DEEPEST else ():
            if words == ["("]:
                outer.append(folder)
            elif words == [")"]:
                folder = outer.pop() if outer else folder
            elif words[0] in ("cd", "pushd"):
                folder = _join(folder, words[-1])
            else:
                for inner in re.findall(r"\$\(([^()]*)\)|`([^`]*)`", " ".join(words)):
                    self.read("".join(inner), folder, depth + 1)
                self._run(words, folder, depth)

    def _add(self, folder: str, *names: str) -> bool:
        found = [path for name in names if (path := _join(folder, name)) in self.files]
        self.scripts += found
        return bool(found)

    def _run(self, words: list[str], folder: str, depth: int) -> None:
        wrapped = False
        for index, word in enumerate(words):
            program, rest = posixpath.basename(word), words[index + 1 :]
            if re.match(r"\w+=", word):
                continue
            if program in _WRAPPERS:
                wrapped = True
            elif wrapped and " " in word and _join(folder, word) not in self.files:
                self.read(word, folder, depth + 1)
            elif self._program(word, rest, folder, depth) or not wrapped:
                return
            elif word.endswith((".py", ".js", ".ts")) and words[index - 1] == "run":
                self._interpret([word], folder)
            elif word[:1].isalpha() and word not in _WRAPPER_VERBS and not words[index - 1].startswith("-"):
                return  # Some other program, so the rest are its arguments.

    def _program(self, word: str, rest: list[str], folder: str, depth: int) -> bool:
        """Note what a program runs. False if it is none that is known."""
        program = posixpath.basename(word)
        if "/" in word and self._add(folder, word):
            self.import_folders.update([_join(folder, word, "..")] if word.endswith(".py") else [])
        elif program in _SHELLS and (inline := _after(rest, ("-c", "-lc", "-ec", "-euc"))):
            self.read(inline, folder, depth + 1)
        elif _PYTHON.fullmatch(program):
            self._python(rest, folder, depth)
        elif program in _SHELLS or program in _INTERPRETERS or (program == "go" and rest[:1] == ["run"]):
            self._interpret(rest, folder)
        elif program in _TEST_RUNNERS:
            named = [each.partition("::")[0] for each in rest]
            self._add(folder, *(each for each in named if re.search("test|spec|bench", each)))
            self._add(folder, *(f"{each.replace('.', '/')}.py" for each in named if program == "unittest"))
        elif program in _RECIPES:
            folder = _join(folder, _after(rest, _FOLDER_FLAGS) or ".")
            names = [chosen] if (chosen := _after(rest, _FILE_FLAGS)) else _RECIPES[program]
            self.recipes += [_join(folder, name) for name in names]
            self._add(folder, *names)
        elif program in ("awk", "gawk", "sed", "jq"):
            self._add(folder, _after(rest, ("-f",)) or "")
        else:
            return False
        return True

    def _python(self, arguments: list[str], folder: str, depth: int) -> None:
        for index, word in enumerate(arguments):
            if word == "-c":
                self.import_folders.add(folder)
                return
            if word.startswith("-m"):
                module, *rest = ([word[2:]] if word[2:] else []) + arguments[index + 1 :] or [""]
                self._module(module, rest, folder, depth)
                return
            if self._add(folder, word, f"{word}/__main__.py"):
                self.import_folders.add(posixpath.dirname(self.scripts[-1]) or ".")
                return
            if word.endswith(".py"):
                return

    def _module(self, module: str, arguments: list[str], folder: str, depth: int) -> None:
        path = module.replace(".", "/")
        self.import_folders.add(folder)
        self.modules.append(_join(folder, path.partition("/")[0]))
        self._add(folder, *(f"{top}{path}{end}" for top in ("", "src/") for end in (".py", "/__main__.py")))
        if depth < _DEEPEST:
            runs_script = module in ("cProfile", "profile", "pdb", "torch.distributed.run")
            self._program("python" if runs_script else module, arguments, folder, depth + 1)

    def _interpret(self, arguments: list[str], folder: str) -> None:
        """The first file among the arguments is the script, and the later ones are its data."""
        for previous, word in zip(["", *arguments], arguments, strict=False):
            if previous in ("-e", "--eval", "-pe", "-ne") and _join(folder, word) not in self.files:
                return  # The script is on the command line.
            found = self._add(folder, word) or self._add(folder, f"{word}.js")
            if found and previous not in _PRELOAD_FLAGS:
                return


def command_scripts(command: str, files: Collection[str]) -> list[str]:
    """The files that `command` runs. One that it only reads, as in `wc -c prompt.txt`, is not among them."""
    invoked = Invoked(files)
    invoked.read(command)
    return list(dict.fromkeys(invoked.scripts))


def task_scripts(command: str, files: Collection[str], read: Callable[[str], str]) -> list[str]:
    """The files that `npm run NAME`, `make NAME` or `just NAME` runs, also by way of other tasks.

    `read` gives the text of one of `files`.
    """
    found: list[str] = []
    waiting, seen = _TASK.findall(command), set()
    while waiting:
        if (task := waiting.pop()) in seen:
            continue
        seen.add(task)
        runner, name = task
        for path in _RECIPES.get(runner, ("package.json",)):
            if path in files:
                body = (
                    _package_script(read(path), name) if path == "package.json" else _recipe(read(path), name)
                )
                found += command_scripts(body, files)
                waiting += _TASK.findall(body)
    return list(dict.fromkeys(found))


def _package_script(text: str, name: str) -> str:
    try:
        return str(json.loads(text.encode())["scripts"][name])
    except (ValueError, KeyError, TypeError):
        return ""


def _recipe(text: str, name: str) -> str:
    recipe = re.search(rf"(?m)^@?{re.escape(name)}(?: [^:\n]*)?:.*\n((?:[ \t].*\n?)*)", text)
    return re.sub(r"(?m)^\s*[@-]*|\r", "", recipe[1]) if recipe else ""


def _join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*(re.sub(r"^\$(?:PWD|\{PWD\})/", "", part) for part in parts)))


def _after(words: list[str], flags: tuple[str, ...]) -> str | None:
    """The value of the first of these flags."""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag in flags:
            return value if equals else following
    return None


def _simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each simple command, and each parenthesis on its own."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", command.replace("\\\n", " "))
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();&|<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words: list[str] = []
    redirected = False
    try:
        for token in lexer:
            if token.strip("();&|<>\n"):
                words += [] if redirected else [token]
                redirected = False
            elif token.strip("&") in (">", ">>", "<", "<<"):
                redirected = ">" in token
            elif token:
                yield from filter(None, [words, *([mark] for mark in token if mark in "()")])
                words = []
    except ValueError:  # An open quote, as in a here-document's prose. What came before it still counts.
        pass
    if words:
        yield words
