"""Runs written record by record, with real commits, so that a view can be shown any outcome."""

import os
import re
import signal
from contextlib import contextmanager
from dataclasses import replace

import pexpect

from autoimprove.journal import records
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.schema import load
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Fault
from autoimprove.journal.writer import append
from autoimprove.spec.goal import Stop
from autoimprove.stats.evidence import BenchmarkGain, Gain, Noise, Pair
from autoimprove.system.store import Store

GAIN = Gain(19.0, 16.5, 21.5, holds=True, before=100.0, after=81.0, pairs=12)
BENCHMARKS = (
    BenchmarkGain("lex", 20.0, 19.9, 0.5, -1.5, 2.5, "ms"),
    BenchmarkGain("parse[large]", 400.0, 240.0, 40.0, 38.0, 42.0, "ms"),
    BenchmarkGain("print", 10.0, 10.6, -6.0, -8.0, -4.0, "ms"),
)
NOISE = Noise(exact=False, relative=True, scale=0.03, run_s=1.0, spread_pct=2.0, detectable_pct=4.0)
HOSTILE = (
    "</script><img src=x onerror=window.pwned=1><!-- \x1b]0;owned\x07\x1b[2J [red]x[/] :smile: "
    "| **b** [l](http://a.invalid) @someone #12 {{ 7*7 }}\u202e\nnext"
)


class Journal:
    def __init__(
        self,
        repo,
        *,
        goal="lower",
        judged=False,
        score=100.0,
        stop=None,
        run_id="first",
        setup=None,
        **baseline,
    ):
        self.repo, self.store, self.state = repo, Store(repo.path), RunState()
        self.store.create()
        base = repo.commit({"code.py": f"version = {run_id!r}\n"})
        names = {"name": "parser", "branch": "autoimprove/parser", "backup_branch": "autoimprove-backup"}
        self.record(
            records.RunStarted(
                run_id=run_id, goal=goal, user_branch="main", base_commit=base, judged=judged, **names
            )
        )
        stored = {
            "base_commit": base,
            "spec_path": "improve.md",
            "config": {"sandbox": "auto"},
            **(setup or {}),
        }
        noise = None if score is None else NOISE
        measured = Baseline(score=score, metrics={"peak_mb": 40.0}, noise=noise, **baseline)
        self.record(records.Calibrated(load(stored, Setup), measured))
        self.record(records.SessionStarted("headless", stop or Stop(rounds=10, budget_s=3600)))

    def record(self, record, elapsed_s=0.0):
        append(self.store, self.state, record, elapsed_s)

    def add(self, title, status="discarded", score=None, *, files=None, **fields):
        values = {"id": len(self.state.experiments) + 1, "baseline_score": self.state.best_score}
        if score is not None and self.state.best_score:
            values["delta_pct"] = (score / self.state.best_score - 1) * 100
        if files:
            values["parent"] = self.repo.git("rev-parse", "HEAD")
            values |= {"commit": self.repo.commit(files), "files_changed": tuple(files)}
        experiment = Experiment(title=title, status=status, score=score, **values | fields)
        if experiment.cost_usd is not None:
            self.record(records.Spent(experiment.cost_usd))
        self.record(records.Decided(experiment), elapsed_s=30.0 * experiment.id)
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
            seconds={"agent": 18.0, "build": 0.0, "test": 9.0, "samples": 3.0},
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

    def finish(self, reason="rounds", *, detail="", verified=GAIN, **verification):
        self.record(records.RunFinished(reason, detail, verified=verified, **verification))
        return self

    def next_night(self, score, *, merged=()):
        """Go on from a new commit of the user's, which scores `score`."""
        base = self.repo.commit({"mine.txt": f"{len(self.state.nights)}\n"})
        setup, baseline = (
            replace(self.state.setup, base_commit=base),
            replace(self.state.baseline, score=score),
        )
        self.record(records.NightStarted(True, records.Rebased(setup, baseline, "main", merged)))
        return self

    def eventful(self):
        """Two nights, with a regression between them, a withdrawn change and a suite."""
        self.typical().finish().next_night(95.0, merged=(1, 4))
        self.add("Reuse the buffer", "kept", 85.0, files={"buffer.py": "reuse = 1\n"}, cost_usd=1.25)
        self.record(records.Withdrawn(5, Fault("`same` printed something else")))
        self.repo.git("reset", "-q", "--hard", self.state.base_commit)
        seconds = {"agent": 60.0, "test": 30.0, "samples": 10.0}
        self.add("Intern the names", "kept", 77.0, files={"names.py": "intern = 1\n"}, seconds=seconds)
        self.repo.git("reset", "-q", "--hard", self.state.base_commit)
        return self.finish(benchmarks=BENCHMARKS)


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
