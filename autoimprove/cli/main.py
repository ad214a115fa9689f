"""The table of commands."""

import importlib
import os
import sys
from typing import Any, NoReturn

import click

from autoimprove import __version__
from autoimprove.cli.json_output import reserve_stdout, wants_json
from autoimprove.errors import AutoimproveError, Cancelled, UsageError
from autoimprove.system.signals import interruptible

# Most are in the module of their name, which is imported only when the command runs.
COMMANDS = {
    "Run": {
        "run": "Set up what is missing, then improve. The default.",
        "demo": "A whole real run on an example, with no key.",
        "stop": "End the run and verify what it gained.",
        "hint": "Tell the agent something while the run goes on.",
        "retry": "Judge dropped experiments again.",
        "loop": "Repeat until a command passes.",
        "fleet": "Run several projects overnight.",
    },
    "Set up": {
        "init": "Write an improve.md for this project.",
        "eval-init": "Write an eval script and its cases.",
        "bootstrap": "Find and fill the gaps in the tests.",
        "check": "Try an improve.md, and list every problem.",
        "validate": "Print how an improve.md is read.",
    },
    "Read": {
        "status": "Where the run stands.",
        "log": "Every experiment, oldest first.",
        "show": "The whole change, or one experiment.",
        "watch": "Follow a run live.",
        "report": "Write an HTML or Markdown report.",
    },
    "Take the gains": {
        "verify": "Test and measure a commit in a clean checkout.",
        "apply": "Bring the gains to your branch.",
        "pr": "Open or update a pull request with the gains.",
        "finalize": "Split the gains into independent branches.",
        "recover": "List saved edits, or bring one back.",
        "clean": "Remove this project's workspaces.",
    },
    "Inside an improve.md": {
        "sql": "Time and compare queries on a throwaway database.",
        "k8s": "Price manifests, and roll them out in a throwaway namespace.",
    },
    "From a coding agent": {
        "install": "Add /autoimprove to your agent, or a nightly workflow.",
        "start": "Open a step-mode run.",
        "next": "Print the brief for the next experiment.",
        "try": "Judge the edits in the checkout.",
        "tool": "Test, measure or profile the edits as they stand.",
        "mcp": "Serve step mode and those tools over MCP.",
        "hook": "Answer an agent's hook.",
    },
}
_NAMES = [name for group in COMMANDS.values() for name in group]
_OTHER_MODULES = {"start": "step", "next": "step", "try": "step", "mcp": "tool"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _NAMES:
            return None
        name = cmd_name.replace("-", "_")
        module = importlib.import_module(f"autoimprove.cli.{_OTHER_MODULES.get(name, name)}")
        command: click.Command = getattr(module, f"{name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<9}", summary) for name, summary in group.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _replace_closed_streams()
        # Before the options are parsed, so that a slip in them is a JSON error too.
        if "--json" in args[: [*args, "--"].index("--")]:
            reserve_stdout(ctx)
        if not args or args[0] not in (*_NAMES, "--help", "-h", "--version"):
            _refuse_mistyped_command(args)
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interruptible():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except click.UsageError as error:
            if not wants_json():
                raise
            _fail(error)
        except (AutoimproveError, OSError, KeyboardInterrupt, Cancelled) as error:
            _fail(error)


def _replace_closed_streams() -> None:
    """After `>&-`, as some service managers start a program, Python has None for the stream."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - it lasts as long as the process


def _refuse_mistyped_command(args: list[str]) -> None:
    if args and args[0].replace("-", "").isalpha() and args[0][0] != "-" and not os.path.exists(args[0]):
        import difflib

        close = difflib.get_close_matches(args[0], _NAMES, n=1)
        remedy = f"Did you mean `autoimprove {close[0]}`?" if close else "See `autoimprove --help`."
        _fail(UsageError(f"There is no command or file named {args[0]}.", remedy))


def _fail(error: BaseException) -> NoReturn:
    from autoimprove.cli.failures import fail  # `--help` and `status` start without what it needs.

    fail(error)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="autoimprove %(version)s")
def cli() -> None:
    """Let any coding agent improve a number overnight, and keep only the gains that are real.

    With no command, runs ./improve.md, or sets one up from a wish: autoimprove "make parsing faster".
    See `autoimprove run --help` for its options.
    """
