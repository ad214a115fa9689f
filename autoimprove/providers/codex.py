"""`provider: codex`: the Codex CLI."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from autoimprove.agent.provider import ProviderError, Workspace
from autoimprove.errors import NotReady
from autoimprove.execute import executors, sandbox_advice
from autoimprove.execute.access import Login
from autoimprove.providers import homes
from autoimprove.providers.agent_cli import AgentCli, Launch, project_folders
from autoimprove.providers.mcp_config import NAME, McpServer, mcp_server
from autoimprove.providers.money import Tokens, has_price, require_price
from autoimprove.providers.prompts import files_to_show, in_blocks
from autoimprove.providers.transcript import Event, Transcript
from autoimprove.spec.model import Agent
from autoimprove.system.resources import render

# Codex reads files through its shell alone. Up to this many characters are quoted instead, and it gets none.
ROOM = 200_000
_SETTINGS = (
    "approval_policy=never",
    "web_search=disabled",
    "sandbox_workspace_write.exclude_slash_tmp=true",
    "sandbox_workspace_write.exclude_tmpdir_env_var=true",
    "sandbox_workspace_write.network_access=false",
    "sandbox_workspace_write.writable_roots=[]",
    "shell_environment_policy.inherit=core",
    'shell_environment_policy.set.PYTHONDONTWRITEBYTECODE="1"',
    "agents.enabled=false",
    "notify=[]",
)
_FEATURES_OFF = (
    *("apps", "browser_use", "computer_use", "hooks", "image_generation", "memories", "plugins"),
    *("shell_snapshot", "unbounded_connection_retries"),
)
# Its events give usage only at the very end. This log gives it after every model call.
_USAGE_LOG = "codex_otel.trace_safe"
# A patch that is turned down before it is tried shows in the log alone, and without its path.
_REJECTED = re.compile(r"error=.*?(patch rejected: .*|fs sandbox helper failed.*)")


class _CodexTranscript(Transcript):
    _model: str | None = None
    _total = Tokens()

    def read_event(self, event: Event) -> None:
        match event["type"]:
            case "item.completed" if event["item"]["type"] == "agent_message":
                self.text = event["item"]["text"]
            case "item.completed" if event["item"]["type"] == "file_change":
                for change in event["item"]["changes"] if event["item"]["status"] != "completed" else ():
                    self.denied(change["path"], "the patch could not be written")
            case "turn.completed":
                names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
                self._total = Tokens(*(event["usage"].get(name, 0) for name in names))
                self.finished, self.complaint = True, None
            case "error":
                # Its retries are brief, and include falling back from WebSockets, so they run their course.
                self.failed(event["message"])
            case "turn.failed":
                self.failed(event["error"]["message"])

    def read_log(self, line: str) -> bool:
        if _USAGE_LOG not in line:
            if rejected := _REJECTED.search(line):
                self.denied("", rejected[1])
            return True
        fields = dict(re.findall(r'([\w.]+)="?([^\s"]*)', line))
        self._model = fields.get("model", self._model)
        if fields.get("input_token_count", "").isdigit():
            counts = (
                fields.get(f"{name}_token_count", "") for name in ("input", "output", "cached", "cache_write")
            )
            self.meter.add(self._model, Tokens(*(int(count) if count.isdigit() else 0 for count in counts)))
            self.calls += 1
        elif fields.get("event.name") == "codex.tool_result":
            self.complaint = self.error = None
            self.going_on()
        return False

    def close(self) -> None:
        # The two streams arrive in no fixed order, so the total is only compared once both have ended.
        if unseen := self._total - self.meter.tokens:
            self.meter.add(self._model or self.agent.model, unseen)


class CodexProvider(AgentCli):
    program = "codex"
    product = "Codex"
    package = "@openai/codex"
    login = "Run `codex login`, or set CODEX_API_KEY."
    transcript = _CodexTranscript
    tested_version = (0, 177, 3)
    needed_flags = ("--json", "--ephemeral", "--sandbox", "--skip-git-repo-check")
    help_arguments = ("exec", "--help")
    protected_names = (".codex", ".agents")

    def check_account(self, *, cost_cap: bool) -> None:
        config = homes.codex_config()
        service = config.get("model_provider", "openai")
        variable = homes.codex_service().get("env_key")
        if variable and not homes.codex_variables().get(variable) and not self.agent.base_url:
            raise NotReady(f"Codex is set to use {service}, but {variable} is not set.", "Export it.")
        needs_login = service == "openai" and not (self.agent.base_url or os.environ.get("CODEX_API_KEY"))
        if needs_login and not self.query("login", "status").ok:
            raise self.logged_out()
        # Codex's own default has no name until it runs, and is checked then.
        if cost_cap and (model := self.agent.model or config.get("model")):
            require_price(self.metered_agent, model)

    def knows_price(self) -> bool:
        agent, model = self.metered_agent, self.agent.model or homes.codex_config().get("model")
        # With neither, it is Codex's own default at OpenAI.
        return not (model or agent.base_url) or has_price(agent, model)

    @property
    def metered_agent(self) -> Agent:
        return replace(self.agent, base_url=self.agent.base_url or homes.codex_service().get("base_url"))

    def launch(self, prompt: str, workspace: Workspace, *, edit: bool) -> Launch:
        shown, left_out = files_to_show(prompt, workspace, ROOM) if edit else ([], [])
        server = mcp_server(workspace) if edit else None
        # Without our server, it has only its shell to read the history with.
        reads_history = workspace.history and workspace.history_folder and not server
        shell = edit and bool(left_out or reads_history or workspace.task == "setup")
        settings = [
            *_SETTINGS,
            *(f"features.{name}=false" for name in _FEATURES_OFF),
            f"features.shell_tool={json.dumps(shell)}",
            *(f"mcp_servers.{name}.enabled=false" for name in homes.codex_config().get("mcp_servers", ())),
            _untrusted(workspace.path),
            *self._service(),
            *(_mcp_settings(server) if server else ()),
        ]
        arguments = ["exec", "--json", "--ephemeral", "--skip-git-repo-check"]
        arguments += ["--sandbox", _editing_mode(workspace, self.own_login()) if edit else "read-only"]
        arguments += [part for setting in settings for part in ("-c", setting)]
        arguments += ["--model", self.agent.model] if self.agent.model else []
        if edit:
            prompt = "\n".join(in_blocks(prompt, shown, workspace, render("agent/codex.md", shell=shell)))
        return Launch([*arguments, "-"], prompt, {"RUST_LOG": f"error,{_USAGE_LOG}=info"})

    def _service(self) -> list[str]:
        if not self.agent.base_url:
            return []
        service = {"name": "base-url", "base_url": self.agent.base_url, "wire_api": "responses"}
        if variable := next(filter(homes.codex_variables().get, ("CODEX_API_KEY", "OPENAI_API_KEY")), None):
            service["env_key"] = variable
        settings = [
            f"model_providers.autoimprove.{key}={json.dumps(value)}" for key, value in service.items()
        ]
        return [*settings, "model_provider=autoimprove"]


def _untrusted(folder: Path) -> str:
    """Older versions trust any folder that they may write in, and then start the servers in its .codex/."""
    folders = dict.fromkeys(str(path) for each in project_folders(folder) for path in (each, each.resolve()))
    entries = (f'{json.dumps(each, ensure_ascii=False)} = {{trust_level = "untrusted"}}' for each in folders)
    # As one table, because a dotted key would be split at the dots in a path.
    return f"projects={{{', '.join(entries)}}}"


def _mcp_settings(server: McpServer) -> list[str]:
    values = {
        "command": server.command,
        "args": server.args,
        "enabled": True,
        "required": True,
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": server.timeout_s,
        "startup_timeout_sec": 60,
        **{f"env.{name}": value for name, value in server.env.items()},
    }
    return [f"mcp_servers.{NAME}.{key}={json.dumps(value)}" for key, value in values.items()]


def _editing_mode(workspace: Workspace, login: Login) -> str:
    """Codex's own sandbox, if it starts. On macOS and under Ubuntu's AppArmor profile it cannot start inside ours.

    Codex would then fail every patch, and still exit with 0.
    """
    tried = workspace.run(["codex", "sandbox", "--", "true"], login=login)
    if tried.ok or tried.ended:
        return "workspace-write"
    in_our_sandbox = workspace.run(["printenv", executors.MARKER], login=Login()).ok
    if in_our_sandbox or homes.codex_config().get("sandbox_mode") == "danger-full-access":
        return "danger-full-access"
    if error := next(filter(sandbox_advice.START_FAILURE.search, tried.stderr.splitlines()), None):
        cause, remedy = sandbox_advice.why_blocked(error)
        raise ProviderError(f"Codex cannot edit without a sandbox, and {cause}.", remedy)
    return "workspace-write"
