"""The agent that the anthropic and openai providers share: a model, file tools, and limits."""

import asyncio
import hashlib
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Coroutine, Sequence
from contextlib import aclosing, closing, suppress
from dataclasses import replace
from typing import Any

from autoimprove.agent.provider import Proposal, Provider, ProviderError, Workspace
from autoimprove.providers import failures
from autoimprove.providers.account import OUT_OF_MONEY, OUT_OF_TURNS, AgentReply
from autoimprove.providers.conversation import Conversation, Opening, ServiceFailure, ToolResult, Turn
from autoimprove.providers.endpoints import check_network_settings
from autoimprove.providers.file_tools import FINISH, FileTools
from autoimprove.providers.money import Meter, has_price, require_price
from autoimprove.providers.project_files import ProjectFiles, Refused, sendable
from autoimprove.providers.prompts import Shown, files_to_show, in_blocks
from autoimprove.providers.whole_files import apply_reply
from autoimprove.spec.model import Agent
from autoimprove.system.resources import render
from autoimprove.text import one_line

MAX_TURNS = 40
# Characters of files to quote: with tools it only saves a few turns, without them it is all the model sees.
_ROOM_WITH_TOOLS = 40_000
_ROOM_WITHOUT = 200_000
# Starting again would pay for the earlier turns twice, so a conversation rides out short trouble itself.
RETRY_WAITS_S = (2.0, 6.0, 15.0)
_LONGEST_WAIT_S = 90.0
_OUT_OF_TOKENS = "the model ran out of output tokens"
_TOOLS_UNSUPPORTED = re.compile(
    r"(?:not|n't|no \w+ found that) support.{0,40}(?:tool|function)|unsupported.{0,30}tool"
    r"|(?:tool|function).{0,60}(?:not (?:\w+ )?(?:supported|permitted|enabled)|unsupported|requires --)"
    r"|(?:unknown|unrecognized|unexpected) .{0,40}tools",
    re.I,
)
_MARKS_UNSUPPORTED = re.compile(r"cache_control|prompt_cache_(?:breakpoint|options)")
# One for each thing that a server may turn out to lack or to demand.
_MOST_ADAPTATIONS = 4

Work = Callable[[Meter], Coroutine[Any, Any, AgentReply]]


class ToolLoopProvider(Provider):
    uses_model = True
    runs_code = False
    reviews_by_default = True
    # The fix for a key that is refused.
    login = ""
    # None until the model has shown whether it can call tools.
    calls_tools: bool | None = True
    # False once the server has refused a request for its cache marks.
    marks_cache = True
    url: str
    model: str

    @property
    def metered_agent(self) -> Agent:
        """The price of an open model depends on where it runs, and a variable can say that too."""
        return replace(self.agent, base_url=self.url)

    @abstractmethod
    def check_account(self) -> None:
        """Raise NotReady if a key or a setting is missing."""

    @abstractmethod
    def converse(self, opening: Opening) -> Conversation: ...

    def check(self, *, cost_cap: bool) -> None:
        self.check_account()
        check_network_settings()
        if cost_cap:
            require_price(self.metered_agent, self.model)

    def knows_price(self) -> bool:
        return has_price(self.metered_agent, self.model)

    def adapts_to(self, failure: ServiceFailure) -> bool:
        """Learn from a refusal what the server lacks. True if asking again is now worth it."""
        if failure.status in (400, 422) and _MARKS_UNSUPPORTED.search(failure.said):
            self.marks_cache = False
        elif not self.calls_tools and _TOOLS_UNSUPPORTED.search(failure.said):
            self.calls_tools = False
        else:
            return False
        return True

    def propose(self, brief: str, workspace: Workspace) -> Proposal:
        return self._session(workspace, lambda meter: self._edit(brief, workspace, meter)).proposal()

    def ask(self, prompt: str, workspace: Workspace) -> str:
        async def question(meter: Meter) -> AgentReply:
            turn = await self._one_turn(_opening(workspace, render("agent/ask.md"), [prompt], (), meter))
            return AgentReply(turn.text, error=turn.failure or (_OUT_OF_TOKENS if turn.truncated else None))

        return self._session(workspace, question).answer()

    def _session(self, workspace: Workspace, work: Work) -> AgentReply:
        meter = Meter(self.metered_agent, workspace)
        if meter.must_stop:
            return AgentReply(cut_short=OUT_OF_MONEY)
        try:
            outcome = _in_time(self._adapting(work, meter), workspace) or AgentReply.out_of_time(self.agent)
        except ServiceFailure as failure:
            if error := self._classify(failure):
                raise error from failure
            outcome = AgentReply(error=f"{self.label} refused the request: {one_line(failure.said, 400)}")
        if meter.fault:
            raise meter.fault
        return replace(outcome, tokens=meter.tokens)

    async def _adapting(self, work: Work, meter: Meter) -> AgentReply:
        for _ in range(_MOST_ADAPTATIONS):
            try:
                return await work(meter)
            except ServiceFailure as failure:
                if failures.is_request_fault(failure.said) or not self.adapts_to(failure):
                    raise
        return await work(meter)

    async def _edit(self, brief: str, workspace: Workspace, meter: Meter) -> AgentReply:
        files = ProjectFiles(workspace)
        if self.calls_tools is not False and (outcome := await self._edit_with_tools(brief, files, meter)):
            return outcome
        if meter.must_stop:
            return AgentReply(cut_short=OUT_OF_MONEY)
        shown, left_out = files_to_show(brief, workspace, _ROOM_WITHOUT, can_read=False)
        blocks = in_blocks(brief, shown, workspace, render("agent/whole-files.md", left_out=left_out))
        turn = await self._one_turn(_opening(workspace, "", blocks, (), meter))
        if turn.failure or turn.truncated:
            return AgentReply(error=turn.failure or _OUT_OF_TOKENS, output=turn.text)
        try:
            return AgentReply(apply_reply(turn.text, files, shown, guess=True)[1], output=turn.text)
        except (Refused, OSError, ValueError) as problem:
            return AgentReply(error=f"the model's reply could not be used: {problem}", output=turn.text)

    async def _edit_with_tools(self, brief: str, files: ProjectFiles, meter: Meter) -> AgentReply | None:
        """None if the model takes no notice of the tools."""
        shown, _ = files_to_show(brief, files.workspace, _ROOM_WITH_TOOLS)
        system = render("agent/tool-loop.md", turns=MAX_TURNS, workspace=files.workspace)
        blocks, tools = in_blocks(brief, shown, files.workspace), FileTools(files)
        opening = _opening(files.workspace, system, blocks, tools.schemas, meter)
        async with aclosing(self.converse(opening)) as conversation:
            for number in range(MAX_TURNS):
                turn = await (self._reply_with_retries(conversation) if number else conversation.reply())
                if turn.failure:
                    return AgentReply(error=turn.failure, output=turn.text)
                if turn.calls:
                    self.calls_tools = True
                    # In a thread, so that a long `measure` does not hold up the deadline.
                    conversation.answer(await asyncio.to_thread(_use, tools, turn))
                    if tools.account is not None:
                        return AgentReply(account=tools.account)
                elif not turn.paused:
                    if not self.calls_tools:
                        return None if turn.truncated else _files_in(turn, files, shown)
                    return AgentReply(turn.text, error=_OUT_OF_TOKENS if turn.truncated else None)
                if meter.must_stop:
                    return AgentReply(turn.text, cut_short=OUT_OF_MONEY)
        return AgentReply(cut_short=OUT_OF_TURNS)

    async def _one_turn(self, opening: Opening) -> Turn:
        async with aclosing(self.converse(opening)) as conversation:
            return await conversation.reply()

    async def _reply_with_retries(self, conversation: Conversation) -> Turn:
        for pause in RETRY_WAITS_S:
            try:
                return await conversation.reply()
            except ServiceFailure as failure:
                error = self._classify(failure)
                wait = error.retry_at - time.time() if error and error.retry_at else pause
                if error is None or error.kind == "fatal" or wait > _LONGEST_WAIT_S:
                    raise
            await asyncio.sleep(wait)
        return await conversation.reply()

    def _classify(self, failure: ServiceFailure) -> ProviderError | None:
        if failure.status is None:
            return failures.outage(self.label, failure.said)
        return failures.classify(
            self.label, failure.said, login=self.login, status=failure.status, retry_at=failure.retry_at
        )


def _opening(
    workspace: Workspace, system: str, blocks: Sequence[str], tools: Sequence[dict[str, Any]], meter: Meter
) -> Opening:
    *lasting, prompt = map(sendable, blocks)
    # Above some fifteen requests a minute under one key, OpenAI's cache misses. So each worker has its own.
    key = hashlib.sha256(bytes(workspace.path)).hexdigest()[:16]
    return Opening(system, lasting, prompt, tools, meter, f"autoimprove-{key}")


def _files_in(turn: Turn, files: ProjectFiles, shown: list[Shown]) -> AgentReply | None:
    """A model that ignored the tools may have written the files out unasked."""
    with suppress(Refused, OSError, ValueError):
        wrote, prose = apply_reply(turn.text, files, shown, guess=False)
        if wrote:
            return AgentReply(prose, output=turn.text)
    return None


def _use(tools: FileTools, turn: Turn) -> list[ToolResult]:
    results: list[ToolResult] = []
    for call in turn.calls:
        if turn.truncated and call is turn.calls[-1]:
            text, failed = "Error: this call was cut off by the output limit. Make smaller edits.", True
        elif call.name == FINISH and any(result.failed for result in results):
            text, failed = "Error: an earlier call in this turn failed. Deal with it, then finish.", True
        else:
            text, failed = tools.call(call.name, call.arguments)
        results.append(ToolResult(call.id, text, failed))
    return results


def _in_time(work: Coroutine[Any, Any, AgentReply], workspace: Workspace) -> AgentReply | None:
    """None once time is up. Requests are asynchronous so that a hanging one can be dropped at once."""
    with closing(asyncio.new_event_loop()) as loop:
        task = loop.create_task(work)
        try:
            while not task.done():
                if workspace.seconds_left() <= 0:
                    return None
                loop.run_until_complete(asyncio.wait([task], timeout=0.2))
            return task.result()
        finally:
            task.cancel()
            loop.run_until_complete(asyncio.wait([task], timeout=1))
            loop.run_until_complete(loop.shutdown_asyncgens())
