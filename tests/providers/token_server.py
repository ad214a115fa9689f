"""A scripted login service, reached as an HTTPS proxy, since the CLIs' token addresses cannot be changed.

It answers every host itself and forwards nothing. Each refresh token works once, as the real ones do.
"""

import json
import re
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOSTS = ("*.claude.com", "*.anthropic.com", "*.openai.com", "chatgpt.com", "*.googleapis.com")


class TokenServer:
    """After N renewals, it accepts only `refresh-N`. `reply` joins each new refresh token."""

    def __init__(self, folder, reply):
        self.renewals = 0
        self.refused = 0
        self._reply = reply
        self.authority, key, certificate = _certificates(folder)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.tokens = self

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    @property
    def variables(self):
        return {
            "HTTPS_PROXY": f"http://127.0.0.1:{self._http.server_port}",
            "NO_PROXY": "127.0.0.1,localhost",
            "NODE_EXTRA_CA_CERTS": str(self.authority),
            "CODEX_CA_CERTIFICATE": str(self.authority),
        }

    def renew(self, body):
        if re.search(rf"refresh-{self.renewals}\b", body):
            self.renewals += 1
            return 200, {"refresh_token": f"refresh-{self.renewals}", **self._reply}
        self.refused += 1
        return 400, {"error": "invalid_grant"}


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with (
            suppress(OSError),
            self.server.tokens.tls.wrap_socket(self.connection, server_side=True) as inner,
        ):
            _Handler(inner, self.client_address, self.server)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        if self.path.endswith("/token"):
            self._send(*self.server.tokens.renew(body))
        else:
            self._send(200 if self.path == "/tokeninfo" else 404, {})

    do_GET = do_POST

    def _send(self, status, document):
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _certificates(folder):
    authority, authority_key, certificate, key = (
        folder / name for name in ("ca.crt", "ca.k", "tls.crt", "tls.k")
    )
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    names = ",".join(f"DNS:{host}" for host in HOSTS)
    signed = ["-CA", authority, "-CAkey", authority_key, "-addext", "basicConstraints=CA:FALSE"]
    for arguments in (
        ["-subj", "/CN=Test authority", "-keyout", authority_key, "-out", authority],
        [
            "-subj",
            "/CN=Test",
            "-keyout",
            key,
            "-out",
            certificate,
            *signed,
            "-addext",
            f"subjectAltName={names}",
        ],
    ):
        subprocess.run([*new, *arguments], check=True, capture_output=True)
    return authority, key, certificate
