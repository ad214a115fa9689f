"""The MCP server. Inside a proposal it offers the engine's tools, and anywhere else step mode as well.

Step mode is reached through the command itself, so that both give the same answers and take the same lock.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio
import jsonschema
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from autoimprove import __version__
from autoimprove.agent import tool_socket
from autoimprove.agent.tools import TOOLS, Tool, ToolReply

# Some clients give up on a call after a minute without progress.
_PROGRESS_S, _WAIT = 10.0, "--wait=45"
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}

Arguments = Mapping[str, Any]


@dataclass(frozen=True)
class _Offer:
    name: str
    description: str
    schema: dict[str, Any]
    call: Callable[[Arguments], ToolReply]


def serve() -> None:
    offers = {
        each.name: each
        for each in (_for_a_proposal() if os.environ.get(tool_socket.VARIABLE) else _for_a_chat())
    }

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=each.name, description=each.description, input_schema=each.schema)
            for each in offers.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        async def report_progress() -> None:
            for step in range(1, sys.maxsize):
                await anyio.sleep(_PROGRESS_S)
                await context.session.report_progress(step)

        async with anyio.create_task_group() as group:
            group.start_soon(report_progress)
            reply = await anyio.to_thread.run_sync(
                _call, offers, params.name, params.arguments or {}, abandon_on_cancel=True
            )
            group.cancel_scope.cancel()
        content = types.TextContent(type="text", text=reply.text)
        return types.CallToolResult(
            content=[content], structured_content=reply.data or None, is_error=not reply.ok
        )

    async def run() -> None:
        server: Server[Any] = Server(
            "autoimprove", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)


def _call(offers: Mapping[str, _Offer], name: str, arguments: Arguments) -> ToolReply:
    if name not in offers:
        return ToolReply(False, f"There is no tool called {name}. The tools: {', '.join(offers)}.")
    try:
        jsonschema.validate(arguments, offers[name].schema)
    except jsonschema.ValidationError as error:
        return ToolReply(False, f"{name}: {error.message}.")
    return offers[name].call(arguments)


def _for_a_proposal() -> list[_Offer]:
    toolbox = tool_socket.RemoteToolbox()

    def call(tool: Tool, arguments: Arguments) -> ToolReply:
        # Text alone: some clients show a model only the figures, where there are both.
        reply = toolbox.call(tool.name, arguments.get(tool.argument, ""))
        return ToolReply(reply.ok, reply.text)

    return [
        _Offer(name, TOOLS[name].description, TOOLS[name].schema, partial(call, TOOLS[name]))
        for name in toolbox.names
    ]


def _for_a_chat() -> list[_Offer]:
    def offer(
        name: str,
        description: str,
        words: Callable[[Arguments], list[str]],
        *required: str,
        **properties: Any,
    ) -> _Offer:
        folder = {
            **_TEXT,
            "description": "The project's folder, if it is not the one that the server was started in.",
        }
        schema = {
            "type": "object",
            "properties": {**properties, "folder": folder},
            "required": list(required),
        }
        return _Offer(name, description, schema, lambda given: _command(words(given), given.get("folder")))

    def tool_words(tool: Tool, given: Arguments) -> list[str]:
        return ["tool", tool.name, *(["--", given[tool.argument]] if tool.argument else [])]

    return [
        offer(
            "start",
            "Open a run. If the result has a `question`, "
            "put it and its `context` to the user, never answering for them, "
            "and call this again with all the answers so far.",
            _start_words,
            answers={
                "type": "object",
                "additionalProperties": _TEXT,
                "description": "The user's answers, by question id.",
            },
            file=_TEXT,
            rounds={"type": "integer"},
            fresh=_FLAG,
            allow_dirty=_FLAG,
        ),
        offer(
            "next",
            "Get the brief for the next experiment, or the summary once the run has ended.",
            lambda _: ["next", _WAIT],
        ),
        offer(
            "try",
            "Have the edits in the checkout judged. If the result is `pending`, edit nothing and call this again.",
            _try_words,
            title={**_TEXT, "description": "What the edits do, in a line."},
            why=_TEXT,
            follow_up={**_TEXT, "description": "If this is a first step: what comes next."},
            supersedes={"type": "array", "items": {"type": "integer"}},
        ),
        offer("status", "Where the run stands.", lambda _: ["status"]),
        offer(
            "stop",
            "End the run, verify its gain and give the checkout back.",
            lambda _: ["stop", "--headless"],
        ),
        *(
            offer(
                tool.name,
                tool.description,
                partial(tool_words, tool),
                *tool.schema["required"],
                **tool.schema["properties"],
            )
            for tool in TOOLS.values()
        ),
    ]


def _start_words(given: Arguments) -> list[str]:
    words = [
        "start",
        "--headless",
        *(f"--answer={name}={value}" for name, value in given.get("answers", {}).items()),
    ]
    words += [f"--{flag.replace('_', '-')}" for flag in ("fresh", "allow_dirty") if given.get(flag)]
    words += [f"--rounds={given['rounds']}"] if "rounds" in given else []
    return [*words, *(["--", given["file"]] if given.get("file") else [])]


def _try_words(given: Arguments) -> list[str]:
    texts = {"message": given.get("title"), "why": given.get("why"), "follow-up": given.get("follow_up")}
    ids = (f"--supersedes={each}" for each in given.get("supersedes", ()))
    return ["try", _WAIT, *(f"--{flag}={text}" for flag, text in texts.items() if text), *ids]


def _command(words: list[str], folder: str | None) -> ToolReply:
    argv = [sys.executable, "-P", "-m", "autoimprove", words[0], "--json", *words[1:]]
    try:
        done = subprocess.run(
            argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
        document = json.loads(done.stdout)
    except (OSError, ValueError) as error:
        return ToolReply(False, f"`autoimprove {words[0]}` gave no answer: {error}")
    failed = ("error" in document and "question" not in document) or document.get("ok") is False
    document["log"] = done.stderr.strip()
    return ToolReply(not failed, json.dumps(document, indent=1, ensure_ascii=False), document)
