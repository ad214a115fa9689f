"""One trial's model and scorer, behind HTTP. Every tool goes through it, so calls and evaluations are counted alike."""

import json
import math
import random
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from benchmarks.problems import Problem, Program

CALLS = 150
_NUMBER = re.compile(r"^x\d+ = (\S+)$", re.M)


def as_text(program: Program) -> str:
    # The empty lines let git merge changes to neighbouring numbers.
    lines = "\n\n".join(f"x{at} = {value:.9f}" for at, value in enumerate(program))
    return f"# EVOLVE-BLOCK-START\n{lines}\n# EVOLVE-BLOCK-END\n"


class Trial:
    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.seed, self.start = problem, seed, as_text(problem.start)
        self.url = ""
        self.calls = self.evaluations = 0
        self._model_rng, self._noise_rng = random.Random(seed), random.Random(-seed - 1)

    def program_in(self, text: str) -> Program:
        return [float(each) for each in _NUMBER.findall(text)[: len(self.problem.start)]]

    def edit(self, text: str) -> str:
        self.calls += 1
        return as_text(self.problem.model(self.program_in(text), self._model_rng))

    def score(self, text: str) -> float:
        self.evaluations += 1
        program = self.program_in(text)
        return self.problem.evaluate(program, self._noise_rng) if program else math.nan

    def chat(self, request: str) -> str:
        """A prompt quotes other programs too. The parent comes after the last of these headings."""
        prompt = json.loads(request)["messages"][-1]["content"]
        _, *parts = re.split("# Current [Pp]rogram", prompt)
        code = f"<CODE>\n```python\n{self.edit(parts[-1])}```\n</CODE>"
        message = {
            "role": "assistant",
            "content": f"<NAME>edit</NAME>\n<DESCRIPTION>An edit.</DESCRIPTION>\n{code}",
        }
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return json.dumps(
            {"choices": [{"index": 0, "finish_reason": "stop", "message": message}], "usage": usage}
        )


@contextmanager
def serving(trial: Trial) -> Iterator[None]:
    routes = {"/edit": trial.edit, "/score": trial.score, "/v1/chat/completions": trial.chat}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            reply = str(
                routes[self.path](self.rfile.read(int(self.headers["Content-Length"])).decode())
            ).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        trial.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()
