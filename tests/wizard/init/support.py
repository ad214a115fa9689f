"""What the tests of init, bootstrap and scope phrases share."""

import os
import subprocess
from pathlib import Path

import pexpect

from autoimprove.dialog import Dialog, NeedsAnswer
from autoimprove.spec.parser import load_spec
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.init.guided import init
from tests.support.forked import Terminal


class Person(Dialog):
    """Answers by question id, from a list if asked again, and otherwise takes the default."""

    def __init__(self, interactive=False, **answers):
        self.interactive = interactive
        self.answers = {name.replace("_", "-"): each for name, each in answers.items()}
        self.asked = []
        self.shown = ""

    def ask(self, question):
        self.asked.append(question.id)
        assert len(self.asked) < 30, f"asked in circles: {self.asked}"
        answer = self.answers.get(question.id)
        if isinstance(answer, list):
            answer = answer.pop(0) if answer else None
        answer = question.default if answer is None else answer
        if answer is None:
            raise NeedsAnswer(question)
        assert not question.choices or answer in question.choices
        return answer

    def say(self, text):
        self.shown += f"{text}\n"

    warn = say

    def step(self, name, ok, detail=""):
        self.say(f"{name} {detail}")


class Watcher(Person):
    """Notes the checkout at each question, which is how it would stay if the user left there."""

    def __init__(self, repo, leave_at=None, **answers):
        super().__init__(True, **answers)
        self._repo, self._before = repo, repo.fingerprint()
        self._leave_at, self.changed_at = leave_at, []

    def ask(self, question):
        if self._repo.fingerprint() != self._before:
            self.changed_at.append(question.id)
        if question.id == self._leave_at:
            raise KeyboardInterrupt
        return super().ask(question)


def initialised(repo, person=None, kind=None):
    init(make_guide(person or Person(), folder=repo.path), kind=kind)
    return load_spec(repo.path / "improve.md")


def recorded(name):
    """Output that was captured from the real tool."""
    return (Path(__file__).parent / "outputs" / name).read_text(encoding="utf-8")


def shell(repo, command, **env):
    argv = ["bash", "-c", command]
    return subprocess.run(argv, cwd=repo.path, capture_output=True, text=True, env={**os.environ, **env})


def terminal(repo, *args):
    return Terminal(repo, *args)


def finish(child):
    """The exit code, and whatever was printed after the last thing expected."""
    child.expect(pexpect.EOF)
    assert "Traceback" not in child.before
    return child.wait(), child.before


def answered(child, prompts):
    for prompt, answer in prompts:
        child.expect_exact(prompt)
        child.sendline(answer)
    return child


def leave_at(child, prompts, last, key):
    """Answer the prompts up to the one at index `last`, and there press Ctrl-C or Ctrl-D."""
    answered(child, prompts[:last]).expect_exact(prompts[last][0])
    child.sendcontrol(key)
    return finish(child)
