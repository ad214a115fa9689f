"""The tests that any provider should pass, for its author to run under pytest."""

import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Literal

import autoimprove
from autoimprove.agent.provider import Provider
from autoimprove.spec.model import Agent

Behaviour = Literal["edit", "nothing", "hang", "refuse"]

_TIMEOUT_S = 5
_GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
_FILES = {
    "a.py": "x = 5\n",
    "bench.py": "from a import x\nprint('SCORE:', x)\n",
    "improve.md": (
        "## Change\nscope: a.py\n## Check\nrun: "
        "python3 -B bench.py\ngoal: lower\n## Agent\ntimeout: {timeout}\n"
    ),
}


class ProviderContract(ABC):
    """Subclass this under a name that starts with `Test`. Each test is a whole run in a new repository."""

    @abstractmethod
    def provider(self, agent: Agent, behaviour: Behaviour) -> Provider:
        """Your provider, made from `agent`, with a scripted model behind it. The model should:

        edit      change the line `x = 5` of a.py to `x = 4`
        nothing   answer without an edit
        hang      never answer
        refuse    turn the key or the login down
        """

    def test_an_edit_reaches_the_engine(self, tmp_path: Path, monkeypatch: Any) -> None:
        summary = self._run("edit", tmp_path, monkeypatch)
        assert (_verdicts(summary), summary["best_score"]) == (["kept"], 4), summary

    def test_no_edit_is_no_error(self, tmp_path: Path, monkeypatch: Any) -> None:
        summary = self._run("nothing", tmp_path, monkeypatch)
        assert _verdicts(summary) == ["no_change"], summary

    def test_a_proposal_ends_when_its_time_is_up(self, tmp_path: Path, monkeypatch: Any) -> None:
        started = time.monotonic()
        summary = self._run("hang", tmp_path, monkeypatch)
        assert _verdicts(summary) == ["error"] and time.monotonic() - started < 12 * _TIMEOUT_S, summary

    def test_a_refused_login_ends_the_run_and_is_no_experiment(
        self, tmp_path: Path, monkeypatch: Any
    ) -> None:
        summary = self._run("refuse", tmp_path, monkeypatch)
        assert (_verdicts(summary), summary["stop_reason"]) == ([], "provider_failed"), summary

    def _run(self, behaviour: Behaviour, folder: Path, monkeypatch: Any) -> dict[str, Any]:
        project = folder / "contract"
        project.mkdir()
        monkeypatch.setenv("AUTOIMPROVE_HOME", str(folder / "contract-home"))
        for name, text in _FILES.items():
            (project / name).write_text(
                text.replace("{timeout}", str(_TIMEOUT_S if behaviour == "hang" else 120))
            )
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*_GIT, *words], cwd=project, check=True)
        spec = project / "improve.md"
        provider = self.provider(autoimprove.load_spec(spec).agent, behaviour)
        summary = autoimprove.run(spec, provider=provider, rounds=1, yes=True)
        assert (project / "a.py").read_text() == _FILES["a.py"], "the provider wrote outside its workspace"
        return summary


def _verdicts(summary: dict[str, Any]) -> list[str]:
    return [status for status, times in summary["counts"].items() for _ in range(times)]
