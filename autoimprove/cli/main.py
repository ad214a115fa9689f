"""The command table, and the one place where errors become messages and exit codes."""

import errno
import importlib
import os
import sys
from dataclasses import asdict
from typing import Any, NoReturn

import click

from autoimprove import __version__
from autoimprove.dialog import NeedsAnswer
from autoimprove.errors import EXIT_INTERRUPTED, AutoimproveError, Cancelled, UsageError
from autoimprove.system.secrets import redact, redact_within
from autoimprove.system.signals import interruptible
from autoimprove.text import printable
from autoimprove.ui.output import echo, echo_json

# Name: module in this package, and summary. A module is imported only when its command runs.
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Run": {
        "run": ("run", "Set up what is missing, then improve. The default."),
        "demo": ("demo", "A whole real run on an example, with no key."),
        "stop": ("stop", "End the run and verify what it gained."),
        "hint": ("hint", "Tell the agent something while the run goes on."),
        "retry": ("retry", "Judge dropped experiments again."),
        "loop": ("loop", "Repeat until a command passes."),
        "fleet": ("fleet", "Run several projects overnight."),
    },
    "Set up": {
        "init": ("init", "Write an improve.md for this project."),
        "eval-init": ("eval_init", "Write an eval script and its cases."),
        "bootstrap": ("bootstrap", "Find and fill the gaps in the tests."),
        "check": ("check", "Try an improve.md, and list every problem."),
        "validate": ("validate", "Print how an improve.md is read."),
    },
    "Read": {
        "status": ("status", "Where the run stands."),
        "log": ("log", "Every experiment, oldest first."),
        "show": ("show", "The whole change, or one experiment."),
        "watch": ("watch", "Follow a run live."),
        "report": ("report", "Write an HTML or Markdown report."),
    },
    "Take the gains": {
        "verify": ("verify", "Test and measure a commit in a clean checkout."),
        "apply": ("apply", "Bring the gains to your branch."),
        "pr": ("pr", "Open or update a pull request with the gains."),
        "finalize": ("finalize", "Split the gains into independent branches."),
        "recover": ("recover", "List saved edits, or bring one back."),
        "clean": ("clean", "Remove this project's workspaces."),
    },
    "Inside an improve.md": {
        "sql": ("sql", "Time and compare queries on a throwaway database."),
        "k8s": ("k8s", "Price manifests, and roll them out in a throwaway namespace."),
    },
    "From a coding agent": {
        "install": ("install", "Add /autoimprove to your agent, or a nightly workflow."),
        "start": ("step", "Open a step-mode run."),
        "next": ("step", "Print the brief for the next experiment."),
        "try": ("step", "Judge the edits in the checkout."),
        "tool": ("tool", "Test, measure or profile the edits as they stand."),
        "mcp": ("mcp", "Serve step mode and those tools over MCP."),
        "hook": ("hook", "Answer an agent's hook."),
    },
}
_MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"autoimprove.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<9}", summary) for name, (_, summary) in group.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _replace_closed_streams()
        ctx.meta["json"] = "--json" in args[: [*args, "--"].index("--")]
        if not args or args[0] not in (*_MODULES, "--help", "-h", "--version"):
            _refuse_mistyped_command(args, ctx.meta["json"])
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        as_json = ctx.meta["json"]
        try:
            with interruptible():
                return super().invoke(ctx)
        except AutoimproveError as error:
            _fail(error, as_json)
        except click.UsageError as error:
            if not as_json:
                raise
            _fail(
                UsageError(error.format_message(), f"See `{(error.ctx or ctx).command_path} --help`."), True
            )
        except (KeyboardInterrupt, Cancelled):
            interrupted = AutoimproveError("Interrupted.", "Run the same command to go on.")
            interrupted.exit_code = EXIT_INTERRUPTED
            echo(err=True)
            _fail(interrupted, as_json)
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            remedy = "Free some disk space" if full else "Check that path and its permissions"
            place = f": {error.filename}" if error.filename else ""
            message = f"{error.strerror or error}{place}"
            _fail(AutoimproveError(message, f"{remedy}, then run the same command again."), as_json)


def _replace_closed_streams() -> None:
    """After `>&-`, as some service managers start a program, Python has None for the stream."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - it lasts as long as the process


def _refuse_mistyped_command(args: list[str], as_json: bool) -> None:
    import difflib

    if args and args[0].replace("-", "").isalpha() and args[0][0] != "-" and not os.path.exists(args[0]):
        close = difflib.get_close_matches(args[0], _MODULES, n=1)
        remedy = f"Did you mean `autoimprove {close[0]}`?" if close else "See `autoimprove --help`."
        _fail(UsageError(f"There is no command or file named {args[0]}.", remedy), as_json)


def _fail(error: AutoimproveError, as_json: bool) -> NoReturn:
    echo(click.style(printable(redact(error.message)), fg="red"), err=True)
    if error.remedy:
        echo(printable(redact(error.remedy)), err=True)
    if as_json:
        document = {"error": error.message, "remedy": error.remedy, "exit_code": error.exit_code}
        if isinstance(error, NeedsAnswer):
            document["question"] = {**asdict(error.question), "context": error.context}
        echo_json(redact_within(document))
    sys.exit(error.exit_code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="autoimprove %(version)s")
def cli() -> None:
    """Let any coding agent improve a number overnight, and keep only the gains that are real.

    With no command, runs ./improve.md, or sets one up from a wish: autoimprove "make parsing faster".
    See `autoimprove run --help` for its options.
    """
