"""A scripted model on loopback. It speaks Anthropic Messages, OpenAI Responses and Chat, and Gemini.

    with ModelServer(Call("Bash", {"command": "ls"}), Edit("a.py", "x = 1", "x = 2"), Say("Done")) as server:
        ...  # point an SDK or an agent CLI at server.url
    server.requests[1].text  # holds what the first tool call returned

Each model request takes the next step of the script, and the last step repeats for ever. A step may be a
function from the Request to a step.
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import wire_formats

PROBE_TOKENS = (10, 1)
_PROBE = re.compile(r"check that you can edit files\.[^`]*`([^`]+)`[^`]*`([^`]+)`[^`]*`([^`]+)`")
_REVIEW = re.compile(r"VERDICT:.*\bPASS\b.*\bVETO\b")


@dataclass
class Say:
    """A text reply. `length` says that the model ran into its output limit; `stop` gives any other reason."""

    text: str
    tokens: tuple[int, int] | None = (1000, 100)
    length: bool = False
    stop: str | None = None


@dataclass
class Call:
    """A tool call. `arguments` is a dict, or the raw text to send."""

    name: str
    arguments: dict | str
    tokens: tuple[int, int] | None = (1000, 100)
    length: bool = False


@dataclass
class Edit:
    """A call to whichever editing tool the client offers, replacing the whole line `old`."""

    path: str
    old: str
    new: str
    tokens: tuple[int, int] | None = (1000, 100)

    def call(self, request):
        plain = {"file_path": self.path, "old_string": self.old, "new_string": self.new}
        patch = (
            f"*** Begin Patch\n*** Update File: {self.path}\n@@\n-{self.old}\n+{self.new}\n*** End Patch\n"
        )
        known = {
            "edit_file": {"path": self.path, "old_text": self.old, "new_text": self.new},
            "Edit": plain,
            "replace": {**plain, "instruction": "Change it."},
            "edit": {"filePath": self.path, "oldString": self.old, "newString": self.new},
        }
        name = next((name for name in known if name in request.tools), None)
        return Call(name, known[name], self.tokens) if name else Call("apply_patch", patch, self.tokens)


@dataclass
class Create:
    """A call to whichever tool the client offers for a new file."""

    path: str
    text: str

    def call(self, request):
        plain = {"file_path": self.path, "content": self.text}
        added = "".join(f"+{line}\n" for line in self.text.splitlines())
        known = {
            "create_file": {"path": self.path, "content": self.text},
            "Write": plain,
            "write_file": plain,
            "write": {"filePath": self.path, "content": self.text},
        }
        if name := next((name for name in known if name in request.tools), None):
            return Call(name, known[name])
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {self.path}\n{added}*** End Patch\n")


@dataclass
class Use:
    """A call to one of the engine's tools, under whatever name the client gives it."""

    name: str
    arguments: dict = field(default_factory=dict)

    def call(self, request):
        # Codex offers them inside a JavaScript tool, which is called `exec` too.
        ours = self.name if "finish" in request.tools else f".*autoimprove_+{self.name}"
        if offered := next((each for each in request.tools if re.fullmatch(ours, each)), None):
            return Call(offered, self.arguments)
        return Call("exec", f"text(await tools.mcp__autoimprove__{self.name}({json.dumps(self.arguments)}))")


@dataclass
class Fail:
    """An HTTP error. `details` joins the body's error object."""

    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    details: dict = field(default_factory=dict)


@dataclass
class UsageLimit:
    """A 429 that says, in the service's own way, when the limit resets (epoch seconds)."""

    resets_at: int

    def fail(self, request):
        wait = max(1, round(self.resets_at - time.time()))
        if request.wire == "gemini":
            when = f"{wait // 3600}h{wait // 60 % 60}m{wait % 60}s"
            message = f"You have exhausted your capacity on this model. Your quota will reset after {when}."
            info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{wait}s"}
            return Fail(429, message, details={"details": [info]})
        headers = {"retry-after": str(wait)}
        if request.wire == "messages":
            unified = {
                "status": "rejected",
                "reset": str(self.resets_at),
                "representative-claim": "five_hour",
            }
            headers |= {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
            return Fail(429, "Rate limit reached", headers)
        details = {"type": "usage_limit_reached", "resets_at": self.resets_at, "plan_type": "plus"}
        return Fail(429, "Rate limit reached", headers, details)


@dataclass
class Hang:
    """Accepts the request and never answers."""


@dataclass
class CutOff:
    """Sends the first part of a reply, then closes the connection."""

    reply: Say | Call = field(default_factory=lambda: Say("Title: an unfinished thought"))


@dataclass
class Raw:
    """A 200 with exactly this body."""

    body: str
    content_type: str = "application/json"


@dataclass
class Request:
    wire: str
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every string in the request, to search in."""
        return "\n".join(_strings(self.body))

    @property
    def tools(self):
        # Codex lists its tools among the messages.
        listed = [item for item in self.body.get("input", ()) if item.get("type") == "additional_tools"]
        return list(_tool_names([*(self.body.get("tools") or ()), *listed]))


def pass_probe(request):
    path, before, after = _PROBE.search(request.text).groups()
    # Each format gives the call that was already made one of these keys.
    edited = re.search(r'"(tool_use_id|call_id|tool_call_id|functionResponse)":', json.dumps(request.body))
    return Say("done", PROBE_TOKENS) if edited else Edit(path, before, after, PROBE_TOKENS)


class ModelServer:
    def __init__(self, *script):
        self.requests = []
        # Readiness's check that an agent CLI can edit is answered by `on_probe`, and takes no step of the script.
        self.probes = []
        self.on_probe = pass_probe
        # A review takes no step either. Set `on_review` to None to have the script answer it.
        self.reviews = []
        self.on_review = Say("VERDICT: PASS", PROBE_TOKENS)
        # JSON documents by path, for GET.
        self.pages = {}
        self._script = list(script)
        self._lock = threading.Lock()
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def play(self, *script):
        """Start on a new script."""
        with self._lock:
            self._script = list(script)
        return self

    def next_step(self, request):
        with self._lock:
            if _PROBE.search(request.text):
                self.probes.append(request)
                step = self.on_probe
            elif self.on_review and _REVIEW.search(request.text):
                self.reviews.append(request)
                step = self.on_review
            else:
                self.requests.append(request)
                step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        step = step(request) if callable(step) else step
        if isinstance(step, UsageLimit):
            return step.fail(request)
        return step.call(request) if isinstance(step, Edit | Create | Use) else step


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.model.pages.get(self.path)
        self._send(200 if page else 404, json.dumps(page or {}))

    def do_HEAD(self):
        self._send(200, "")

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        wire = wire_formats.spoken_at(self.path)
        if wire is None:
            self._send(404, "{}")
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(wire, self.path, headers, json.loads(content))
        step = self.server.model.next_step(request)
        if isinstance(step, Hang):
            self.server.model.closing.wait()
        elif isinstance(step, Fail):
            self._send(step.status, json.dumps(wire_formats.error(wire, step)), headers=step.headers)
        elif isinstance(step, Raw):
            self._send(200, step.body, step.content_type)
        else:
            self._answer(request, step)

    def _answer(self, request, step):
        cut = isinstance(step, CutOff)
        whole, events = wire_formats.reply(request, step.reply if cut else step)
        if request.body.get("stream") or ":stream" in request.path:
            self._send(200, "".join(events[: len(events) // 2] if cut else events), "text/event-stream")
        else:
            text = json.dumps(whole)
            self._send(200, text[: len(text) // 2] if cut else text, headers={"content-length": len(text)})

    def _send(self, status, body, content_type="application/json", headers=None):
        with suppress(OSError):  # the client may have been ended
            self.send_response(status)
            standard = {"content-type": content_type, "content-length": len(body.encode())}
            for name, value in {**standard, **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _tool_names(tools):
    for tool in tools:
        if group := tool.get("functionDeclarations") or tool.get("tools"):
            yield from _tool_names(group)
        else:
            yield tool.get("name") or tool.get("function", {}).get("name") or tool.get("type")
