"""`provider: claude`: Claude Code."""

import json
import re
import time
from typing import Any

from autoimprove.agent.provider import ProviderError, Workspace
from autoimprove.providers import failures, homes
from autoimprove.providers.account import OUT_OF_MONEY
from autoimprove.providers.agent_cli import AgentCli, Launch
from autoimprove.providers.anthropic_api import tokens_of
from autoimprove.providers.endpoints import without_version
from autoimprove.providers.mcp_config import NAME, mcp_server
from autoimprove.providers.money import has_price, list_price
from autoimprove.providers.transcript import Event, Transcript
from autoimprove.text import one_line

# Restricted mode ignores every settings file. These keys say how to reach the model, so they are passed on.
_CONNECTION_SETTINGS = (
    *("apiKeyHelper", "customHeadersHelper", "proxyAuthHelper", "otelHeadersHelper"),
    *("awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "forceLoginMethod", "forceLoginOrgUUID"),
    *("model", "fallbackModel", "availableModels", "modelOverrides", "modelSettings", "promptCacheTtl"),
    *("effortLevel", "maxEffortLevel", "alwaysThinkingEnabled"),
)
# The class of error that Claude Code names says more than the status, which it does not always have.
_STATUSES = {"authentication_failed": 401, "billing_error": 402, "model_not_found": 404, "rate_limit": 429}
_STATUSES |= {"server_error": 500, "overloaded": 529}
# Errors of the account, which neither a wait nor the usual login mends.
_REMEDIES = {
    "oauth_org_not_allowed": "Log in to an organisation that allows Claude Code, or set ANTHROPIC_API_KEY.",
    "account_on_hold": "Resolve the hold in your Claude account, then run again.",
    "verification_required": "Run `claude` once and complete the verification that it asks for.",
    "cloud_credential_error": "Renew your cloud login (`aws sso login`, `gcloud auth application-default login`).",
}
# Estimates of what the sessions in flight have spent and not yet reported.
_UNREPORTED: dict[Transcript, float] = {}


class _ClaudeTranscript(Transcript):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._model = ""
        self._usage: dict[str, Any] = {}
        self._error_class = ""
        self._tool_inputs: dict[str, Event] = {}
        self._resets_at: float | None = None
        # Claude Code knows newer prices than the list does, but only states its total at the end.
        self._unreported = 0.0
        self._budget = self.workspace.dollars_left()

    def read_event(self, event: Event) -> None:
        match event["type"], event.get("subtype"):
            case "stream_event", _:
                self._read_stream(event["event"])
            case "assistant", _ if "error" in event:
                self._error_class = event["error"]
            case "assistant", _:
                blocks = event["message"]["content"]
                self.text = "".join(block.get("text", "") for block in blocks) or self.text
                self._tool_inputs |= {block["id"]: block["input"] for block in blocks if "input" in block}
            case "system", "permission_denied":
                self._read_denial(event["tool_name"], self._tool_inputs[event["tool_use_id"]])
            case "rate_limit_event", _ if event["rate_limit_info"]["status"] == "rejected":
                self._resets_at = event["rate_limit_info"].get("resetsAt")
            case "system", "status" if event.get("status") == "requesting":
                self.going_on()
            case "system", "api_retry":
                status = event.get("error_status")
                retry_at = (
                    time.time() + event["retry_delay_ms"] / 1000 if event["retry_delay_ms"] > 5000 else None
                )
                said = f"HTTP {status} ({event.get('error')})" if status else "The connection failed."
                self.retrying(said, status, retry_at)
                self._name_account_error(event.get("error"), said)
            case "result", _:
                self._read_result(event)

    def close(self) -> None:
        self._count_call()
        _UNREPORTED.pop(self, None)
        if self._unreported:
            self.meter.spend(self._unreported)

    def _read_stream(self, event: Event) -> None:
        if event["type"] == "message_start":
            self._count_call()
            self._model, self._usage = event["message"]["model"], event["message"]["usage"]
            self.going_on()
            self._enforce_shared_cap()
        elif event["type"] == "message_delta":
            self._usage |= {name: count for name, count in event["usage"].items() if count}
            self._count_call()
            self.called()

    def _enforce_shared_cap(self) -> None:
        """Claude Code's own cap knows nothing of what parallel proposals are spending."""
        _UNREPORTED[self] = self._unreported
        owed, left = list(_UNREPORTED.values()), self.workspace.dollars_left()
        if left is None or self._budget is None:
            return
        others_spent = self._budget - left - self.meter.dollars > 1e-9
        if (others_spent or len(owed) > 1) and sum(owed) >= left:
            self.cut_short, self.stop = OUT_OF_MONEY, True

    def _count_call(self) -> None:
        tokens, self._usage = tokens_of(self._usage), {}
        if not tokens:
            return
        if self.agent.price or list_price(self._model, tokens):
            self.meter.add(self._model, tokens)
        else:
            self.meter.tokens += tokens
            # If it is ended before it states a total, the model's predecessor gives the best estimate.
            family = re.search(r"claude-[a-z]+-\d+", self._model)
            self._unreported += list_price(family and family[0], tokens) or 0.0

    def _read_result(self, event: Event) -> None:
        self._count_call()
        self._unreported = _UNREPORTED[self] = 0.0
        unseen = tokens_of(event.get("usage") or {}) - self.meter.tokens
        if self.agent.price:
            self.meter.add(self._model, unseen)
        else:
            self.meter.tokens += unseen
            if (rest := (event.get("total_cost_usd") or 0) - self.meter.dollars) > 1e-9:
                self.meter.spend(rest)
        if event.get("subtype") == "error_max_budget_usd":
            self.cut_short = OUT_OF_MONEY
        elif event.get("is_error"):
            self._read_failure(event)
        else:
            self.text, self.finished = event.get("result") or self.text, True
            self.complaint = self.error = None
        for denial in event.get("permission_denials", ()):
            self._read_denial(denial["tool_name"], denial["tool_input"])

    def _read_failure(self, result: Event) -> None:
        said = result.get("result") or " ".join(result.get("errors", ())) or result["subtype"]
        stated = result.get("api_error_status")
        # It calls every 403 a failure to log in, though some are about one prompt.
        status = stated if stated == 403 else _STATUSES.get(self._error_class) or stated
        self.failed(said, status, self._resets_at)
        if status == 429:
            self.assume_hidden_reset()
        if not self.error and not status and said.startswith("API Error"):
            self.error = failures.outage(self.who, said)
        self._name_account_error(self._error_class, said)

    def _name_account_error(self, error_class: str | None, said: str) -> None:
        if error_class in _REMEDIES:
            self.error = ProviderError(f"{self.who}: {one_line(said, 400)}", _REMEDIES[error_class])

    def _read_denial(self, tool: str, arguments: Event) -> None:
        if tool in ("Edit", "Write") and arguments.get("file_path"):
            self.denied(arguments["file_path"], "it needs a person's approval")


class ClaudeProvider(AgentCli):
    program = "claude"
    product = "Claude Code"
    package = "@anthropic-ai/claude-code"
    login = "Run `claude auth login`, or set ANTHROPIC_API_KEY."
    transcript = _ClaudeTranscript
    tested_version = (2, 1, 358)
    needed_flags = ("--restricted", "--permission-prompts", "--max-budget-usd", "--no-session-persistence")
    protected_names = (
        *(".claude", ".vscode", ".idea", ".husky", ".devcontainer", ".cargo", ".mvn", ".yarn"),
        *(".mcp.json", ".gitmodules", ".npmrc", ".yarnrc*", ".bazelrc", ".pre-commit-config.yaml"),
    )

    def check_account(self, *, cost_cap: bool) -> None:
        if re.search(r'"loggedIn":\s*false', self.query("auth", "status").stdout):
            raise self.logged_out()

    def knows_price(self) -> bool:
        """Claude Code states its own cost, but makes one up for another maker's model."""
        model = self.agent.model
        return not (self.agent.base_url and model) or has_price(self.agent, model)

    def launch(self, prompt: str, workspace: Workspace, *, edit: bool) -> Launch:
        settings = {
            key: value for key, value in homes.claude_settings().items() if key in _CONNECTION_SETTINGS
        }
        arguments = [
            *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
            *("--restricted", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"),
            *("--permission-mode", "acceptEdits", "--permission-prompts", "none"),
            *("--tools", "Read,Edit,Write,Glob,Grep" if edit else ""),
            *("--settings", json.dumps(settings)),
        ]
        if edit and workspace.history_folder:
            arguments += ["--add-dir", str(workspace.history_folder)]
        if edit and (server := mcp_server(workspace)):
            config = server.settings(alwaysLoad=True)
            arguments += ["--mcp-config", json.dumps(config), "--allowedTools", f"mcp__{NAME}"]
        if self.agent.model:
            arguments += ["--model", self.agent.model]
        if (left := workspace.dollars_left()) is not None and self.agent.price is None:
            arguments += ["--max-budget-usd", f"{max(left, 1e-6):.6f}"]
        env = homes.claude_variables()
        env |= {"CLAUDE_CODE_MAX_RETRIES": "5", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
        if self.agent.base_url:
            env["ANTHROPIC_BASE_URL"] = without_version(self.agent.base_url)
        return Launch(arguments, prompt, env)
