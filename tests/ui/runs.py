"""Runs written record by record, with real commits, so that a view can be shown any outcome."""

import os
import re
import signal
from contextlib import contextmanager
from dataclasses import asdict

import pexpect

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.records import decode
from autoimprove.journal.state import RunState
from autoimprove.journal.writer import append
from autoimprove.spec.goal import Stop
from autoimprove.stats.evidence import Gain, Noise, Pair
from autoimprove.system.store import Store

GAIN = Gain(19.0, 16.5, 21.5, holds=True, before=100.0, after=81.0, pairs=12)
NOISE = Noise(exact=False, relative=True, scale=0.03, run_s=1.0, spread_pct=2.0, detectable_pct=4.0)
HOSTILE = (
    "</script><img src=x onerror=window.pwned=1><!-- \x1b]0;owned\x07\x1b[2J [red]x[/] :smile: "
    "| **b** [l](http://a.invalid) @someone #12 {{ 7*7 }}\u202e\nnext"
)


class Journal:
    def __init__(
        self, repo, *, goal="lower", judged=False, one_shot=False, score=100.0, stop=None, run_id="first"
    ):
        self.repo, self.store, self.state = repo, Store(repo.path), RunState()
        self.store.create()
        self.record(
            "run_started",
            run_id=run_id,
            name="parser",
            goal=goal,
            branch="autoimprove/parser",
            backup_branch="autoimprove-backup",
            user_branch="main",
            base_commit=repo.commit({"code.py": f"version = {run_id!r}\n"}),
            judged=judged,
        )
        noise = None if score is None else asdict(NOISE)
        self.record(
            "calibrated",
            plan={
                "base_commit": self.state.base_commit,
                "spec_path": "improve.md",
                "recipe": {"sandbox": "auto"},
            },
            one_shot=one_shot,
            score=score,
            metrics={"peak_mb": 40.0},
            noise=noise,
        )
        self.record("session_started", mode="headless", stop=asdict(stop or Stop(rounds=10, budget_s=3600)))

    def record(self, kind, **fields):
        append(self.store, self.state, decode({"type": kind, **fields}), fields.get("elapsed_s", 0.0))

    def add(self, title, status="discarded", score=None, *, files=None, **fields):
        values = {"id": len(self.state.experiments) + 1, "baseline_score": self.state.best_score}
        if score is not None and self.state.best_score:
            values["delta_pct"] = (score / self.state.best_score - 1) * 100
        if files:
            values["parent"] = self.repo.git("rev-parse", "HEAD")
            values |= {"commit": self.repo.commit(files), "files_changed": tuple(files)}
        experiment = Experiment(title=title, status=status, score=score, **values | fields)
        if experiment.cost_usd is not None:
            self.record("spent", cost_usd=experiment.cost_usd)
        self.record("experiment", experiment=experiment.to_json(), elapsed_s=30.0 * experiment.id)
        return experiment

    def typical(self):
        self.add(
            "Cache the tokens",
            "kept",
            90.0,
            files={"code.py": "cache = {}\n"},
            reasoning="The lexer ran twice.",
            samples=(Pair(7, 100.5, 90.25),),
            metrics={"peak_mb": 50.0},
        )
        self.add("Unroll the loop", "discarded", 93.0, files={"code.py": "unrolled = True\n"})
        self.add(
            "Drop the checks", "test_failed", reason="test exited with status 1", output="AssertionError: 3"
        )
        self.add(
            "Skip long input",
            "kept",
            80.0,
            parent=self.state.best_commit,
            files={"code.py": "skip = 1\n"},
            flags=("a suspicious gain",),
        )
        return self

    def hostile(self):
        texts = dict.fromkeys(("reason", "reasoning", "output", "provider"), HOSTILE)
        files = {"<b>\x1b[2J.py": HOSTILE}
        self.add(HOSTILE, "kept", 70.0, files=files, flags=(HOSTILE,), metrics={HOSTILE: 1.0}, **texts)
        return self.finish(detail=HOSTILE)

    def finish(self, reason="rounds", *, detail="", verified=GAIN, holdout=None, last_holding=None):
        gains = {"verified": verified and asdict(verified), "holdout": holdout and asdict(holdout)}
        self.record("run_finished", reason=reason, detail=detail, last_holding=last_holding, **gains)
        return self


def in_terminal(repo, program, *args):
    env = {**os.environ, "TERM": "xterm-256color"}
    return pexpect.spawn(
        program, list(args), cwd=repo.path, env=env, dimensions=(24, 80), encoding="utf-8", timeout=60
    )


@contextmanager
def served(repo):
    # A suite started in the background would pass on its deafness to Ctrl-C.
    with repo.start(
        "report", "--serve", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        try:
            yield re.search(r"http://\S+", child.stdout.readline())[0]
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=30) == 0
        finally:
            child.kill()
