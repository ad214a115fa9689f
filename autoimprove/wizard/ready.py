"""Getting a project through readiness: each problem becomes a question or a fix, and then it is checked again."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoimprove.dialog import Dialog, NeedsAnswer, Reporter
from autoimprove.errors import NotReady
from autoimprove.execute.executors import executor_for
from autoimprove.journal.setup import Setup
from autoimprove.readiness import consent, machine_step
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.check import Readiness
from autoimprove.readiness.plan import CheckAgent, Options, Plan
from autoimprove.readiness.problem import Problem
from autoimprove.readiness.scope_step import resolve_scope
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.system.project import Project
from autoimprove.text import some
from autoimprove.wizard import fixes, ready_consent
from autoimprove.wizard.fixes_offers import Offers
from autoimprove.wizard.guide import Guide


class Wizard:
    """The Preparer that the engine's clients are given."""

    def __init__(self, guide: Guide) -> None:
        self.guide = guide

    @property
    def project(self) -> Project:
        return self.guide.project

    @property
    def spec_path(self) -> Path:
        return self.guide.spec_path

    @property
    def spec_name(self) -> str:
        return self.guide.spec_name

    @property
    def dialog(self) -> Dialog:
        return self.guide.dialog

    reporter = dialog

    def read_spec(self, options: Options) -> Spec:
        return options.adjust(fixes.read_or_create_spec(self.guide, options))

    def scope(self, spec: Spec) -> Scope:
        """At HEAD. No command is run."""
        project, head = self.project, self.project.repo.head()
        while isinstance(
            found := resolve_scope(project, spec, Answers.stored(project), self.spec_name, head), Problem
        ):
            if found.kind != "phrases":
                raise found.as_error()
            fixes.choose_files(self.guide, spec, found)
        return found[0]

    def plan(self, options: Options, base: str | None = None, earlier: Setup | None = None) -> Plan:
        readiness = self.prove(lambda: self.read_spec(options), options, commit=base, earlier=earlier)
        found = readiness.measure() if base else readiness.measure(self.commit_set_up(), self.make_backup)
        if isinstance(found, list):
            raise found[0].as_error()
        return found

    def prove(self, read_spec: Callable[[], Spec], options: Options, **settings: Any) -> Readiness:
        """All of readiness but the baseline. A fix may change improve.md or the files, so both are read again."""
        attempts, offers = _Attempts(self.guide, options, settings), Offers(self.guide)
        while True:
            readiness = attempts.start(read_spec())
            if problem := next(readiness.problems(), None):
                if not attempts.answer(readiness.spec, problem):
                    fixes.fix(self.guide, readiness.spec, problem)
            elif readiness.closed or not offers.change_something(readiness):
                ready_consent.note_narrower(self.project, readiness.spec)
                return readiness

    def check(self, spec: Spec, options: Options) -> Plan | list[Problem]:
        """Readiness alone. It asks for what only the user can allow, and mends nothing."""
        attempts = _Attempts(self.guide, options, {})
        while True:
            readiness, problems = attempts.start(spec), []
            for problem in readiness.problems():
                try:
                    if attempts.answer(spec, problem):
                        break
                except NeedsAnswer:
                    self.dialog.step(problem.step, False, problem.brief)
                except NotReady as refusal:
                    problem = replace(problem, text=refusal.message, remedy=refusal.remedy)
                problems.append(problem)
            else:
                return problems or readiness.measure()

    def confirm(self, spec: Spec, check_agent: CheckAgent | None = None) -> None:
        if problem := machine_step.retired(spec):
            raise problem.as_error()
        ready_consent.confirm(self.project, self.dialog, spec)
        if not check_agent:
            executor_for(spec.check.sandbox)
        elif problem := next(machine_step.problems(self.project, spec, check_agent, self.dialog), None):
            self.dialog.step(problem.step, False, problem.brief)
            raise problem.as_error()

    def commit_set_up(self) -> str:
        """Commit what set-up wrote, if the user agrees, and return HEAD."""
        guide = self.guide
        guide.offer_commit()
        if needed := [
            path for path in map(self.project.from_root, guide.own_uncommitted()) if path != self.spec_name
        ]:
            self.dialog.step("Git", False, "set-up files are not committed")
            raise NotReady(
                f"The run needs {some(needed)} in git.", "Commit or delete them, then run this again."
            )
        return self.project.repo.head()

    def make_backup(self) -> str:
        """A branch at HEAD. Returns its name."""
        repo, name = self.project.repo, time.strftime("autoimprove-backup-%Y%m%d-%H%M")
        if repo.resolve(f"refs/heads/{name}") != repo.head():
            name = repo.unused_branch(name)
            repo.set_ref(f"refs/heads/{name}", repo.head(), expected="")
        self.dialog.step("Backup", True, name)
        return name


class _Attempts:
    """What lasts from one check to the next: their findings, the answers, and what the user has been told."""

    def __init__(self, guide: Guide, options: Options, settings: dict[str, Any]) -> None:
        self._guide = guide
        self._settings = {"options": options, "reporter": _Once(guide.dialog), "memory": {}, **settings}
        self._canary: bool | None = (
            None if guide.dialog.interactive or guide.dialog.given("canary") else False
        )

    def start(self, spec: Spec) -> Readiness:
        guide = self._guide
        answers = replace(Answers.stored(guide.project), canary=self._canary, link=guide.may_link)
        closed = consent.is_confirmed(guide.project, spec, ready_consent.DRAFT)
        return Readiness(guide.project, spec, answers, guide.spec_name, closed=closed, **self._settings)

    def answer(self, spec: Spec, problem: Problem) -> bool:
        """Whether all that it lacked was an answer, which has now been given."""
        project, dialog = self._guide.project, self._guide.dialog
        match problem.kind:
            case "confirm":
                ready_consent.confirm(project, dialog, spec, problem.items)
            case "allow":
                ready_consent.grant(project, dialog, problem)
            case "phrases":
                fixes.choose_files(self._guide, spec, problem)
            case "canary" if problem.question:
                self._canary = dialog.ask(problem.question) == "yes"
            case _:
                return False
        return True


class _Once(Reporter):
    """A check that is repeated would tell the same again."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._warnings: set[str] = set()
        self._steps: dict[str, tuple[bool, str]] = {}

    def say(self, text: str) -> None:
        self._reporter.say(text)

    def warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            self._reporter.warn(text)

    def step(self, name: str, ok: bool, detail: str = "") -> None:
        if self._steps.get(name) != (ok, detail):
            self._steps[name] = ok, detail
            self._reporter.step(name, ok, detail)
