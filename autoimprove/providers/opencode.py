"""`provider: opencode`: opencode, with any model that it is set up for."""

import json
import os
import re
import time
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from autoimprove.agent.provider import Workspace
from autoimprove.errors import NotReady
from autoimprove.providers import failures
from autoimprove.providers.agent_cli import AgentCli, Launch
from autoimprove.providers.mcp_config import NAME, mcp_server
from autoimprove.providers.money import Tokens, has_price, require_price
from autoimprove.providers.reset_times import reset_in_headers
from autoimprove.providers.transcript import HIDDEN_RESET_S, Event, Transcript
from autoimprove.text import one_line

_AGENT = "autoimprove"
_EDITING = {"read": "allow", "edit": "allow", "glob": "allow", "grep": "allow", "external_directory": "deny"}
_DENIAL = re.compile(
    r"a rule which prevents [^.]*|rejected permission[^.]*|PermissionDenied|EACCES|EROFS|FileSystem\.writeFile"
)
_STREAM_ERROR = re.compile(r'message="stream error".*?error\.error="?(?:AI_\w+: )?((?:[^"\\]|\\.)*)')


class _OpencodeTranscript(Transcript):
    _gave_up = False

    def read_event(self, event: Event) -> None:
        match event["type"]:
            case "text":
                self.text = event["part"]["text"]
            case "tool_use" if event["part"]["tool"] in ("edit", "write", "apply_patch"):
                state = event["part"]["state"]
                if denial := _DENIAL.search(state.get("error", "")):
                    self.denied(state["input"].get("filePath", ""), denial[0])
            case "step_finish":
                self._read_step(event["part"])
            case "error":
                data = event["error"].get("data", {})
                said = data.get("message") or event["error"]["name"]
                self._gave_up = True
                self.failed(said, data.get("statusCode"), reset_in_headers(data.get("responseHeaders", {})))

    def read_log(self, line: str) -> bool:
        if (match := _STREAM_ERROR.search(line)) and not self._gave_up and not self.finished:
            said = match[1]
            if failures.RATE_LIMIT.search(said):
                self.retrying(said, 429)
                self.assume_hidden_reset()
            else:
                self.retrying(said)
            # It sleeps through a limit in silence, for hours if it is told to.
            if self.error and self.error.retry_at:
                self.stop |= not self.calls or self.error.retry_at > time.time() + HIDDEN_RESET_S
        return True

    def _read_step(self, step: Event) -> None:
        used = step["tokens"]
        read, written = used["cache"]["read"], used["cache"]["write"]
        tokens = Tokens(used["input"] + read + written, used["output"] + used["reasoning"], read, written)
        if tokens:
            # It reports a cost of 0 for a model whose price it does not know.
            self.meter.add(self.agent.model, tokens, step.get("cost"))
        if step["reason"] == "unknown":
            # It would ask again for ever, without a pause.
            self.retrying("The reply was cut off.")
            return
        if not tokens:
            self.meter.add_uncounted()
        self.called()
        self.finished = step["reason"] != "tool-calls"
        if not self.finished:
            self.going_on()


class OpencodeProvider(AgentCli):
    program = "opencode"
    product = "opencode"
    package = "opencode-ai"
    login = "Run `opencode auth login`."
    transcript = _OpencodeTranscript
    tested_version = (1, 19, 5)
    needed_flags = ("--pure", "--format", "--dir", "--agent", "--title")
    help_arguments = ("run", "--help")

    def check_account(self, *, cost_cap: bool) -> None:
        priced, model = self._models, self.agent.model
        if model and model not in priced:
            nearest = get_close_matches(model, priced, n=1, cutoff=0.5)
            raise NotReady(
                f"opencode has no model called {model}."
                + (f" Did you mean {nearest[0]}?" if nearest else ""),
                f"Write `model` as `opencode models` lists it. If its service is missing: {self.login}",
            )
        # Logged out, it still offers free hosted models. Code goes to those only if one is asked for by name.
        if not model and not any(known or not name.startswith("opencode/") for name, known in priced.items()):
            raise self.logged_out()
        if cost_cap and not (priced[model] if model else any(priced.values())):
            require_price(self.agent, model)

    def knows_price(self) -> bool:
        if has_price(self.agent, self.agent.model):
            return True
        if self.agent.model:
            return self._models.get(self.agent.model, False)
        # It may pick any model of the services that the user has set up.
        own = [known for name, known in self._models.items() if not name.startswith("opencode/")]
        return bool(own) and all(own)

    def launch(self, prompt: str, workspace: Workspace, *, edit: bool) -> Launch:
        arguments = [
            *("run", "--pure", "--format", "json", "--print-logs", "--log-level", "ERROR"),
            *("--agent", _AGENT, "--title", f"autoimprove {workspace.experiment}"),
            *("--dir", str(workspace.path)),
            *(("--model", self.agent.model) if self.agent.model else ()),
        ]
        return Launch(arguments, prompt, self._environment(workspace if edit else None))

    @cached_property
    def _models(self) -> dict[str, bool]:
        """The models on offer, and whether opencode knows the price of each."""
        listing = self.query("models", "--pure", "--verbose", env=self._environment(None))
        if not listing.ok:
            said = one_line(listing.tail(300), 300)
            raise NotReady(
                f"`opencode models` {listing.failure}. {said}", "Run it yourself to see what it needs."
            )
        priced = {}
        for name, details in re.findall(r"^(\S+/.+)\n(\{\n.*(?:\n .*)*\n\})", listing.stdout, re.M):
            with suppress(ValueError):
                priced[name] = bool(json.loads(details).get("cost", {}).get("output"))
        return priced

    def _environment(self, editing: Workspace | None) -> dict[str, str]:
        config = _inline_config()
        config |= {
            "autoupdate": False,
            "share": "disabled",
            "snapshot": False,
            "lsp": False,
            "formatter": False,
        }
        permission: dict[str, object] = {"*": "deny", **(_EDITING if editing else {})}
        if editing and editing.history_folder:
            permission["external_directory"] = {"*": "deny", f"{editing.history_folder}/*": "allow"}
        if server := editing and mcp_server(editing):
            entry = {"type": "local", "command": [server.command, *server.args], "environment": server.env}
            config.setdefault("mcp", {})[NAME] = {**entry, "timeout": 1000 * server.timeout_s}
            permission[f"{NAME}_*"] = "allow"
        config["agent"] = {_AGENT: {"mode": "primary", "permission": permission}}
        if self.agent.base_url:
            service, _, model = (self.agent.model or "").partition("/")
            if not model:
                raise NotReady("With `base-url`, opencode needs a model.", "Add `model: SERVICE/MODEL`.")
            entry = config.setdefault("provider", {}).setdefault(service, {})
            entry.setdefault("options", {})["baseURL"] = self.agent.base_url
            entry.setdefault("models", {}).setdefault(model, {})
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            # A night's sessions would bury the user's own.
            "OPENCODE_DB": ":memory:",
        }


def _inline_config() -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(config := json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}"), dict):
            return config
    raise NotReady("OPENCODE_CONFIG_CONTENT is not a plain JSON object.", "Correct it, or unset it.")
