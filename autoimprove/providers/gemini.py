"""`provider: gemini`: the Gemini CLI."""

import json
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from autoimprove.agent.provider import ProviderError, Workspace
from autoimprove.errors import NotReady
from autoimprove.execute.completed import Completed
from autoimprove.providers import failures, gemini_setup, homes
from autoimprove.providers.account import AgentReply
from autoimprove.providers.agent_cli import AgentCli, Launch, project_folders
from autoimprove.providers.mcp_config import NAME, mcp_server
from autoimprove.providers.money import Tokens, has_price, require_price
from autoimprove.providers.transcript import Event, Transcript
from autoimprove.system.files import remove, write_atomically, write_json
from autoimprove.system.resources import bundled

# These stand for a model that has no name until it runs. Its price is checked then.
_ALIASES = re.compile(r"auto.*|pro|flash|flash-lite")
_NOT_LOGGED_IN = 41
_DENIAL = re.compile(r"policy_violation|permission_denied|Path not in workspace|requires user confirmation")
_RETIRED_LOGIN = re.compile(
    r"IneligibleTierError|ProjectIdRequiredError|requires setting the GOOGLE_CLOUD_PROJECT"
)
_RETRY = re.compile(r"Attempt \d+ failed")
_ESCAPES = "In this message, at signs are escaped with a backslash. The files have none, so write none."


class _GeminiTranscript(Transcript):
    """Its events give usage only at the very end, but the record that it keeps of the session has each call's."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._session = ""
        self._record: Path | None = None
        self._counted_ids: set[str] = set()
        self._counted: defaultdict[str, Tokens] = defaultdict(Tokens)
        self._totals: dict[str, Tokens] = {}
        # The tool calls in flight, each with the file that it edits, if any.
        self._running: dict[str, str | None] = {}

    def read_event(self, event: Event) -> None:
        match event["type"]:
            case "init":
                self._session = event["session_id"]
            case "message" if event["role"] == "assistant":
                self.text += event["content"]
            case "tool_use":
                self.text = ""
                edits = event["tool_name"] in ("replace", "write_file")
                self._running[event["tool_id"]] = event["parameters"].get("file_path") if edits else None
            case "tool_result":
                path, error = self._running.pop(event["tool_id"], None), event.get("error") or {}
                if path and _DENIAL.search(f"{error.get('type')} {error.get('message')}"):
                    self.denied(path, error["message"])
                self._read_record()
                if not self._running:
                    self.going_on()
            case "error" if event.get("severity") == "error":
                self.failed(event["message"])
            case "result":
                self._read_result(event)

    def read_log(self, line: str) -> bool:
        if _RETRY.match(line):
            self.retrying(line)
        return not line.startswith(("    at ", "Warning: 256-color", "Ripgrep is not"))

    def close(self) -> None:
        complaint = self.complaint, self.error
        self._read_record()
        self.complaint, self.error = complaint
        # The totals add its side calls, such as the one that picks a model.
        if self._counted.keys() <= self._totals.keys():
            for model, total in self._totals.items():
                if unseen := total - self._counted[model]:
                    self.meter.add(model, unseen)
        if self._record:
            with suppress(OSError):
                self._record.unlink()

    def outcome(self, done: Completed) -> AgentReply:
        if not self.calls and _RETIRED_LOGIN.search(done.stdout + done.stderr):
            raise ProviderError(gemini_setup.RETIRED, gemini_setup.LOGIN)
        # Its messages leave out the HTTP status. Its exit code is that status, modulo 256.
        if done.ended is None and done.exit_code >= 400 % 256 and self.complaint:
            self.failed(self.complaint, done.exit_code + 256)
        elif done.exit_code == _NOT_LOGGED_IN:
            self.failed(done.tail(300), 401)
        return super().outcome(done)

    def _read_result(self, event: Event) -> None:
        if event["status"] == "success":
            self.finished, self.complaint = True, None
        elif "error" in event:
            self.failed(event["error"]["message"])
        elif self.complaint:
            self.error = self.error or failures.outage(self.who, self.complaint)
        for model, used in event["stats"]["models"].items():
            self._totals[model] = _tokens(used["input_tokens"], used["total_tokens"], used["cached"])

    def _read_record(self) -> None:
        if not self._record and re.fullmatch(r"[\w-]{8,}", self._session):
            records = homes.home("gemini").glob(f"tmp/*/chats/session-*-{self._session[:8]}.jsonl")
            self._record = next(records, None)
        for line in homes.text_of(self._record).split("\n") if self._record else ():
            if '"tokens":{' in line:
                with suppress(ValueError, LookupError, TypeError):
                    self._count(json.loads(line))

    def _count(self, message: Event) -> None:
        used = message["tokens"]
        tokens = _tokens(used["input"], used["total"], used["cached"])
        if message["id"] not in self._counted_ids:
            self._counted_ids.add(message["id"])
            self._counted[message["model"]] += tokens
            self.meter.add(message["model"], tokens)
            self.called()


class GeminiProvider(AgentCli):
    program = "gemini"
    product = "Gemini CLI"
    package = "@google/gemini-cli"
    login = gemini_setup.LOGIN
    transcript = _GeminiTranscript
    tested_version = (0, 72, 0)
    needed_flags = ("--skip-trust", "--approval-mode", "--policy", "stream-json")
    variables = MappingProxyType({"GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"})
    protected_names = (
        *(".gemini", ".env", "Dockerfile", "Dockerfile.*", "Containerfile", "Containerfile.*"),
        *("Makefile", "makefile", "GNUmakefile", "*.mk", "CMakeLists.txt", "*.cmake"),
        *("BUILD", "WORKSPACE", "*.bazel", "*.bzl", ".bazelrc"),
        *("pom.xml", "build.gradle*", "settings.gradle*"),
        *("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lockb"),
        *("pyproject.toml", "setup.py", "setup.cfg", "go.mod", "go.sum", "Cargo.toml", "Cargo.lock"),
    )

    def check_account(self, *, cost_cap: bool) -> None:
        gemini_setup.check_login()
        if self.agent.base_url and not gemini_setup.chosen_login():
            raise NotReady(
                "Gemini CLI accepts `base-url` only once a way to log in has been chosen.",
                "Run `gemini` once and choose the API key.",
            )
        if cost_cap and not self.knows_price():
            require_price(self.agent, self.agent.model)

    def knows_price(self) -> bool:
        model = self.agent.model
        return not model or bool(_ALIASES.fullmatch(model)) or has_price(self.agent, model)

    def launch(self, prompt: str, workspace: Workspace, *, edit: bool) -> Launch:
        gemini_setup.require_company_settings(workspace, self.own_login())
        prompt = _without_file_references(prompt)
        policy = bundled(f"protocols/agent/gemini-{'edit' if edit else 'ask'}.toml")
        server = mcp_server(workspace) if edit and _may_be_trusted(workspace.path) else None
        arguments = [
            *("--skip-trust", "--approval-mode", "auto_edit", "--output-format", "stream-json"),
            *(part for each in (str(policy), *gemini_setup.user_policies()) for part in ("--policy", each)),
            *("--extensions", "none", "--allowed-mcp-server-names", NAME if server else "none"),
        ]
        if edit and workspace.history_folder:
            arguments += ["--include-directories", str(workspace.history_folder)]
        if self.agent.model:
            arguments += ["--model", self.agent.model]
        env = gemini_setup.login_variables()
        # Trust given by the flag comes too late for the project's hooks and servers; the variable's does not.
        env["GEMINI_CLI_TRUST_WORKSPACE"] = ""
        if self.agent.base_url:
            env["GOOGLE_GEMINI_BASE_URL"] = self.agent.base_url
        if not server:
            return Launch(arguments, prompt, env)
        # It takes a server only from the settings of a trusted folder.
        settings = workspace.path / ".gemini"
        write_atomically(settings / ".gitignore", "*\n")
        write_json(settings / "settings.json", server.settings(trust=True))
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        return Launch(arguments, prompt, env, lambda: remove(settings))


def _without_file_references(prompt: str) -> str:
    """It would take `@cache` for a file, and attach the first whose path has that word. It leaves our escapes in."""
    escaped, count = re.subn(r"(?<!\\)@(?=\S)", r"\\@", prompt)
    return f"{escaped}\n{_ESCAPES}\n" if count else prompt


def _may_be_trusted(folder: Path) -> bool:
    """Trust would also turn on the project's own hooks and variables, which the user never confirmed."""
    return not any(
        os.path.lexists(each / name) for each in project_folders(folder) for name in (".gemini", ".env")
    )


def _tokens(read: int, total: int, cached: int) -> Tokens:
    """Its count of output leaves out thinking, which is billed as output."""
    return Tokens(read, max(total - read, 0), cached)
