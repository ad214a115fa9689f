"""`autoimprove tool` and `mcp`: the two ways in which an agent reaches the engine's tools."""

import os
import shlex
import sys

import click

from autoimprove.agent import tool_socket
from autoimprove.agent.tools import TOOLS, ToolReply
from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.errors import EXIT_FAILED, UsageError
from autoimprove.ui.output import echo

_WAIT_S = 90.0


@click.command("tool")
@click.argument("name", type=click.Choice(list(TOOLS)))
@click.argument("words", metavar="[TEXT | -- COMMAND]", nargs=-1)
@json_option
def tool_command(name: str, words: tuple[str, ...]) -> None:
    """Use one of the engine's tools on the edits as they stand. For a `command` provider, and in step mode.

    `exec -- COMMAND` runs a command in a throwaway copy, and `note TEXT` leaves a note for later experiments.
    It exits with 1 if what it ran has failed.
    """
    if words and not TOOLS[name].argument:
        raise UsageError(f"`tool {name}` takes no argument.", f"Run `autoimprove tool {name}`.")
    argument = shlex.join(words) if name == "exec" and words[1:] else " ".join(words)
    remote = os.environ.get(tool_socket.VARIABLE)
    reply = tool_socket.RemoteToolbox().call(name, argument) if remote else _in_step_mode(name, argument)
    if wants_json():
        echo_json({**reply.data, "tool": name, "ok": reply.ok, "text": reply.text})
    else:
        echo(reply.text.rstrip())
    sys.exit(0 if reply.ok else EXIT_FAILED)


@click.command("mcp")
def mcp_command() -> None:
    """Serve step mode and the engine's tools to an MCP client, over stdin and stdout."""
    from autoimprove.clients.mcp_server import serve

    serve()


def _in_step_mode(name: str, argument: str) -> ToolReply:
    from autoimprove.cli.reading import nearest_store
    from autoimprove.clients.step.steps import Steps
    from autoimprove.system.project import Project

    steps = Steps(Project.of(nearest_store(stepping=True)), _WAIT_S, lambda note: echo(note, err=True))
    with steps.idle_run() as step_run:
        return step_run.use_tool(name, argument)
