"""The live report. It holds source code, so only this machine's own pages may read it."""

import json
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

from autoimprove.errors import AutoimproveError, UsageError
from autoimprove.ui.diffs import Diff
from autoimprove.ui.follow import Follower
from autoimprove.ui.lines import activity_line
from autoimprove.ui.report.page import as_html, report_diffs
from autoimprove.ui.view import View

_ADDRESS = "127.0.0.1"
_OWN_NAMES = (_ADDRESS, "localhost")


class ReportServer(ThreadingHTTPServer):
    def __init__(self, follower: Follower, port: int) -> None:
        try:
            super().__init__((_ADDRESS, port), _Handler)
        except OSError as error:
            raise UsageError(
                f"Port {port} cannot be used: {error.strerror}.", "Choose another, or leave --port out."
            ) from None
        self.url = f"http://{_ADDRESS}:{self.server_port}/"
        self._follower = follower
        self._folder = follower.store.project_folder
        self._lock = threading.Lock()
        self._run_id = ""
        self._diffs: dict[int, Diff] = {}

    def page(self, known: int) -> str:
        with self._lock:
            state = self._follower.update()
            if state.run_id != self._run_id:
                self._run_id, self._diffs = state.run_id, {}
            self._diffs |= report_diffs(self._folder, state, self._diffs.keys() - state.rejudged)
            return as_html(self._folder, state, self._diffs, version=self._version(), known=known)

    def news(self) -> str:
        with self._lock:
            self._follower.update()
            now = [activity_line(each) for each in self._follower.live_status().workers]
            return json.dumps({"version": self._version(), "now": now})

    def _version(self) -> str:
        """The user's branch changes the page too. Git is not polled beside a run that is measuring."""
        follower = self._follower
        arrival = None if follower.live else View.of(follower.state, self._folder).arrival
        return f"{follower.version}:{hash(arrival)}"


class _Handler(BaseHTTPRequestHandler):
    server: ReportServer
    timeout = 30

    def do_GET(self) -> None:
        # A site that points its own name at this address still sends that name. Any port will do,
        # since `ssh -L` may forward from another.
        if self.headers.get("Host", "").lower().partition(":")[0] not in _OWN_NAMES:
            self._send(HTTPStatus.FORBIDDEN, "text/plain", f"Open {self.server.url} instead.\n")
            return
        path, _, query = self.path.partition("?")
        known = parse_qs(query).get("known", [""])[0][:9]
        try:
            match path:
                case "/":
                    self._send(
                        HTTPStatus.OK, "text/html", self.server.page(int(known) if known.isdecimal() else 0)
                    )
                case "/news":
                    self._send(HTTPStatus.OK, "application/json", self.server.news())
                case _:
                    self._send(HTTPStatus.NOT_FOUND, "text/plain", "There is only the report, at /.\n")
        except AutoimproveError as error:
            self._send(HTTPStatus.INTERNAL_SERVER_ERROR, "text/plain", f"{error}\n")

    def handle(self) -> None:
        with suppress(ConnectionError):  # A tab was closed.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """The page polls, and a line for each poll helps nobody."""

    def _send(self, status: HTTPStatus, media_type: str, text: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(body)
