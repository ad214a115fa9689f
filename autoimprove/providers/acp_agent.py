"""`provider: acp`: any agent that speaks the Agent Client Protocol.

Only its stable parts are used: a minor release of the SDK may drop the others, such as token counts.
"""

import asyncio
import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

import acp
from acp import schema
from acp.core import ClientSideConnection

from autoimprove import __version__
from autoimprove.agent.provider import Proposal, Provider, ProviderError, Workspace
from autoimprove.agent.workspace import AgentWorkspace
from autoimprove.errors import Cancelled, NotReady
from autoimprove.execute.completed import Completed
from autoimprove.execute.process import bash
from autoimprove.providers import failures, logins
from autoimprove.providers.account import OUT_OF_MONEY, OUT_OF_TURNS, AgentReply
from autoimprove.providers.mcp_config import NAME, mcp_server
from autoimprove.system.resources import render
from autoimprove.text import one_line

_AUTH_REQUIRED = -32000
_LOGIN = "Log in with the agent's own program, then run this again."
# How long an agent gets to heed a cancellation.
_GRACE_S = 3.0
_LONGEST_MESSAGE = 2**26


class AcpProvider(Provider):
    uses_model = True
    runs_code = False
    _cost_cap = False
    _speaks_acp = False

    def check(self, *, cost_cap: bool) -> None:
        if not self.agent.command:
            raise NotReady(
                "The acp provider has no command.", "Add one under ## Agent, such as `command: opencode acp`."
            )
        self._cost_cap = cost_cap

    def propose(self, brief: str, workspace: Workspace) -> Proposal:
        prompt = render("agent/cli.md", brief=brief, workspace=workspace, protected="")
        return self._session(prompt, workspace).proposal()

    def ask(self, prompt: str, workspace: Workspace) -> str:
        return self._session(f"{render('agent/ask.md')}\n{prompt}", workspace).answer()

    def _session(self, prompt: str, workspace: Workspace) -> AgentReply:
        # The SDK's own way to start an agent would bypass the sandbox.
        assert isinstance(workspace, AgentWorkspace) and self.agent.command
        client, end = _Client(workspace), threading.Event()
        argv, env = bash(self.agent.command), {"TMPDIR": str(workspace.scratch), "NO_COLOR": "1"}
        # Two pipes, since asyncio in a Python agent takes one socket for both as a hang-up.
        with _pipe() as (stdin, to_agent), _pipe() as (from_agent, stdout), ThreadPoolExecutor(1) as pool:
            channel, login = (stdin.fileno(), stdout.fileno()), logins.of_command(self.agent)
            program = pool.submit(workspace.converse, argv, channel, end, env, login)
            try:
                reply = asyncio.run(self._until_over(client, from_agent, to_agent, prompt, program.done))
            except acp.RequestError as error:
                reply = self._failure(error)
            finally:
                end.set()
        self._speaks_acp |= client.greeted
        if reply is None:
            return self._gone(program)
        if self._cost_cap and client.spent is None and not reply.error:
            raise ProviderError(
                "A cost cap is set, but this agent reports no cost.", "Remove `cost:`, and use `budget:`."
            )
        return reply

    def _gone(self, program: Future[Completed]) -> AgentReply:
        """A crash costs one experiment. Only a program that has never answered is the wrong command."""
        try:
            done = program.result()
        except Cancelled:
            return AgentReply(error="the agent closed its connection")
        if self._speaks_acp:
            how = "exited" if done.ok else done.failure
            return AgentReply(error=f"the agent {how} before it had finished", output=done.tail(4000))
        raise ProviderError(
            f"`{self.agent.command}` {done.failure} before it answered. {one_line(done.tail(400), 400)}",
            "Check that the command starts an agent that speaks ACP on stdin and stdout.",
        )

    async def _until_over(
        self,
        client: "_Client",
        from_agent: BinaryIO,
        to_agent: BinaryIO,
        prompt: str,
        exited: Callable[[], bool],
    ) -> AgentReply | None:
        """None if the program has gone."""
        workspace, loop = client.workspace, asyncio.get_running_loop()
        reader = asyncio.StreamReader(limit=_LONGEST_MESSAGE)
        incoming, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), from_agent)
        outgoing, flow = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), to_agent
        )
        writer = asyncio.StreamWriter(outgoing, flow, None, loop)
        connection = acp.connect_to_agent(cast(acp.Client, client), writer, reader)
        turn = asyncio.ensure_future(self._turn(connection, client, prompt))
        try:
            while not (await asyncio.wait([turn], timeout=0.1))[0]:
                if exited():
                    # Its last words may still be in the pipe.
                    return turn.result() if (await asyncio.wait([turn], timeout=0.2))[0] else None
                if workspace.seconds_left() <= 0:
                    return AgentReply.out_of_time(self.agent)
                if workspace.dollars_left() == 0:
                    return AgentReply(client.text, cut_short=OUT_OF_MONEY)
            return turn.result()
        except ConnectionError:
            return None
        finally:
            if client.session and not (turn.done() or exited()):
                with suppress(ConnectionError):
                    await connection.cancel(session_id=client.session)
                await asyncio.wait([turn], timeout=_GRACE_S)
            turn.cancel()
            await asyncio.gather(turn, connection.close(), return_exceptions=True)
            incoming.close()
            # Whatever the agent has not read is dropped.
            if not outgoing.is_closing():
                outgoing.abort()

    async def _turn(self, connection: ClientSideConnection, client: "_Client", prompt: str) -> AgentReply:
        workspace, servers = client.workspace, []
        if server := mcp_server(workspace):
            env = [schema.EnvVariable(name=name, value=value) for name, value in server.env.items()]
            servers.append(
                schema.McpServerStdio(name=NAME, command=server.command, args=server.args, env=env)
            )
        about = schema.Implementation(name=NAME, version=__version__)
        await connection.initialize(acp.PROTOCOL_VERSION, schema.ClientCapabilities(), about)
        client.greeted = True
        session = await connection.new_session(cwd=str(workspace.path), mcp_servers=[*servers])
        client.session = session.session_id
        if self.agent.model:
            option = next((each for each in session.config_options or () if each.category == "model"), None)
            if not option:
                raise ProviderError(
                    "This agent offers no choice of model over ACP.",
                    "Remove `model`, and name it in `command`.",
                )
            await connection.set_config_option(
                config_id=option.id, session_id=client.session, value=self.agent.model
            )
        ended = await connection.prompt(
            session_id=client.session, prompt=[schema.TextContentBlock(type="text", text=prompt)]
        )
        if ended.stop_reason in ("refusal", "max_tokens"):
            return AgentReply(client.text, error=f"the agent stopped with `{ended.stop_reason}`")
        out_of_turns = ended.stop_reason == "max_turn_requests"
        return AgentReply(client.text, cut_short=OUT_OF_TURNS if out_of_turns else None)

    def _failure(self, error: acp.RequestError) -> AgentReply:
        said = f"{error} {error.data or ''}".strip()
        status = 401 if error.code == _AUTH_REQUIRED else error.code if 400 <= error.code < 600 else None
        if known := failures.classify(self.label, said, login=_LOGIN, status=status):
            raise known from error
        return AgentReply(error=f"the agent failed: {one_line(said, 400)}")


@contextmanager
def _pipe() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    read_end, write_end = os.pipe()
    with open(read_end, "rb", buffering=0) as reading, open(write_end, "wb", buffering=0) as writing:
        yield reading, writing


class _Client:
    """Our side of the conversation. The agent reads and writes files itself, in the sandbox."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.greeted = False
        self.session = ""
        # What it has said since its last tool call.
        self.text = ""
        self.spent: float | None = None
        # Each tool call as it is known so far, by id. An update holds only what has changed.
        self._calls: dict[str, dict[str, Any]] = {}

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if isinstance(update, schema.AgentMessageChunk):
            self.text += getattr(update.content, "text", "")
        elif isinstance(update, schema.ToolCallStart):
            self.text = ""
            self._calls.pop(update.tool_call_id, None)
            self._whole(update)
        elif isinstance(update, schema.ToolCallProgress):
            self._whole(update)
        elif isinstance(update, schema.UsageUpdate) and update.cost and update.cost.currency == "USD":
            self._spend_up_to(update.cost.amount)

    def _whole(self, update: Any) -> schema.ToolCallUpdate:
        known = self._calls.setdefault(update.tool_call_id, {})
        for name in schema.ToolCallUpdate.model_fields:
            if (value := getattr(update, name, None)) is not None:
                known[name] = value
        return schema.ToolCallUpdate.model_construct(**known)

    def _spend_up_to(self, total: float) -> None:
        if math.isfinite(total) and total >= (self.spent or 0.0):
            self.workspace.spend(total - (self.spent or 0.0))
            self.spent = total

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        # Never `always`, which an agent may store and apply to the user's own sessions.
        wanted = "allow_once" if self._allows(self._whole(tool_call)) else "reject_once"
        if option := next((each for each in options if each.kind == wanted), None):
            return schema.RequestPermissionResponse(
                outcome=schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            )
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _allows(self, call: schema.ToolCallUpdate) -> bool:
        root, history = self.workspace.path.resolve(), self.workspace.history_folder
        named = [getattr(each, "path", None) for each in (*(call.locations or ()), *(call.content or ()))]
        paths: list[Path] = [(root / each).resolve() for each in named if each]
        if call.kind in ("edit", "delete", "move"):
            inside = all(
                path.is_relative_to(root) and self.workspace.may_edit(path.relative_to(root).as_posix())
                for path in paths
            )
            return bool(paths) and inside
        if call.kind in ("read", "search"):
            return all(
                path.is_relative_to(root) or (history and path.is_relative_to(history.resolve()))
                for path in paths
            )
        # Agents differ in where they name an MCP server.
        label = f"{call.name} {call.title} {call.tool_call_id}"
        ours = NAME in label and any(tool in label for tool in self.workspace.tools)
        return call.kind == "think" or (ours and call.kind in (None, "other"))
