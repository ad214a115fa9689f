"""From an improve.md and a person's answers to a plan, or to all the problems that stand in its way."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from autoimprove.dialog import SILENT, Reporter
from autoimprove.errors import AutoimproveError
from autoimprove.journal.setup import Setup
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.readiness import commands_step, connection_step, consent, git_step, machine_step
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.baseline_step import establish_baseline
from autoimprove.readiness.canary import Canary
from autoimprove.readiness.doubts import doubts
from autoimprove.readiness.faithful import Faithful, FaithfulSearch
from autoimprove.readiness.plan import Options, Plan
from autoimprove.readiness.problem import Problem
from autoimprove.readiness.proofs import proofs
from autoimprove.readiness.scope_step import resolve_scope, scope_warnings
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import Tried
from autoimprove.readiness.workload import UNBUILT, unbuilt_sources, workload_in_scope
from autoimprove.spec.model import Check, Spec
from autoimprove.system.project import Project
from autoimprove.text import count, some

Result = TypeVar("Result")
# What earlier checks found, by all that it depended on. Pass the same one again, and only what changed is repeated.
Memory = dict[tuple[object, ...], Any]

# The settings on which only the baseline depends.
_ONLY_THE_BASELINE = (
    *("guards", "also", "holdout", "runs", "pairing", "min_gain", "max_loss", "keep_if_equal"),
    *("cache", "artifacts", "coverage"),
)


def check(project: Project, spec: Spec, answers: Answers, **settings: Any) -> Plan | list[Problem]:
    """It asks nothing and edits nothing. The `settings` are the fields of Readiness."""
    readiness = Readiness(project, spec, answers, **settings)
    return list(readiness.problems()) or readiness.measure()


@dataclass
class Readiness:
    """The two halves of `check`, for a caller that stops at the first problem or has something to do in between."""

    project: Project
    spec: Spec
    answers: Answers
    spec_name: str = "improve.md"
    # With none, it is HEAD and the files that set-up wrote, and the user's own uncommitted work is a problem.
    commit: str | None = None
    options: Options = field(default_factory=Options)
    reporter: Reporter = SILENT
    # The commands get no access, not even for a trial: nobody has confirmed them, or only on those terms.
    closed: bool = False
    # An agent wrote them: that too, and all advice is a problem.
    draft: bool = False
    # False where the commands are not run on this machine, and so cannot be tried.
    local: bool = True
    # What the run that goes on was set up with.
    earlier: Setup | None = None
    memory: Memory = field(default_factory=dict)

    # What `problems` has found so far.
    tried: Tried = field(init=False)
    advice: list[Problem] = field(init=False, default_factory=list)
    _work: list[str] = field(init=False, default_factory=list)

    def problems(self) -> Iterator[Problem]:
        """Each step but the baseline. A step is taken only when the problems before it have been read."""
        for problem in self._steps():
            if problem.advice and not self.draft:
                self.advice.append(problem)
                self.reporter.warn(f"{problem.text} {problem.remedy}")
                continue
            # A question is no failure yet, and a draft's problems are listed whole by its caller.
            if not self.draft and problem.kind not in ("confirm", "allow", "canary", "phrases"):
                self.reporter.step(problem.step, False, problem.brief)
            yield problem

    def measure(self, base: str | None = None, on_base: Callable[[], str] = str) -> Plan | list[Problem]:
        """`base` holds what was checked, now committed. `on_base` may make a backup, and returns its name."""
        subject = self.tried.subject.knowing(base_commit=base or self.tried.subject.setup.base_commit)
        if not self.commit:
            self.reporter.step("Git", True, git_step.where_it_starts(self.project, self._work))
        backup = on_base()
        subject = replace(subject, setup=subject.setup.in_units_of(self.earlier)) if self.earlier else subject
        found = establish_baseline(
            replace(self.tried, subject=subject), self.options.runner or LocalRunner(self.project)
        )
        if isinstance(found, list):
            for problem in found:
                self.reporter.step(problem.step, False, problem.brief)
            return found
        return replace(found, backup=backup, advice=tuple(self.advice))

    def _steps(self) -> Iterator[Problem]:
        subject = yield from self._scope()
        if not subject:
            return
        can_run = yield from machine_step.problems(
            self.project, self.spec, self.options.check_agent, self.reporter
        )
        if self._work and not self.options.allow_dirty:
            yield git_step.uncommitted(self.project, self._work)
        try:
            self.tried = Tried(commands_step.with_workspaces(subject, self.answers))
            if can_run and self.local and not self._nothing_to_repeat():
                yield from self._commands()
        except AutoimproveError as error:
            yield Problem.raised("Eval", error)

    def _scope(self) -> Generator[Problem, None, Subject | None]:
        if retired := machine_step.retired(self.spec):
            yield retired
            return None
        found = resolve_scope(self.project, self.spec, self.answers, self.spec_name, self._commit())
        if isinstance(found, Problem):
            yield found
            return None
        scope, setup = found
        if not consent.covers(self.answers.confirmed, self.spec):
            yield consent.unconfirmed(self.answers.confirmed, self.spec, scope.files)
            return None
        self.reporter.step(
            "Scope", True, f"{count(len(scope.files), 'file')}: {some(scope.files, 3)}".rstrip(": ")
        )
        for warning in scope_warnings(scope):
            self.reporter.warn(warning)
        allow = tuple(grant.text for grant in self.spec.check.allow)
        return Subject(self.project, self.spec, replace(setup, allow=allow), self.reporter)

    def _commit(self) -> str:
        if self.commit:
            return self.commit
        project, options = self.project, self.options
        self._work = git_step.users_work(project, self.spec_name, count_untracked=options.count_untracked)
        own = git_step.set_up_files(project)
        # improve.md is committed only with other files. With the user's edits, no file seems to be missing.
        own = [] if own == [project.to_root(self.spec_name)] else own
        return git_step.preview_commit(project, [*own, *([] if options.allow_dirty else self._work)])

    def _commands(self) -> Iterator[Problem]:
        found = self._faithful()
        self.tried = self._with_todays_settings(found.tried)
        failed = list(commands_step.command_problems(found, comparable=not self._work))
        yield from failed
        if wanted := [grant for grant in found.grants if grant.text not in self.answers.grants]:
            yield commands_step.not_granted(wanted)
            return
        commands_step.describe_access(self.tried.subject)
        if self.tried.subject.may_fail:
            return
        note, unproved = "", list[Problem]()
        if not self.tried.failures.keys() & {"setup", "build"}:
            note, unproved = self._canary()
            yield from unproved
        stopped = {each.step for each in (*failed, *unproved) if not each.advice}
        commands_step.describe(self.tried, note, stopped)
        if not stopped:
            yield from self._proofs()

    def _faithful(self) -> Faithful:
        subject = self.tried.subject
        closed = self.closed or self.draft or subject.check.sandbox == "strict"

        def find() -> Faithful:
            with subject.turn("Trying your commands, as you would and in a new workspace"):
                ignored = commands_step.unlinked_paths(subject, self.answers)
                return FaithfulSearch(subject, ignored, closed=closed).run()

        return self._remembered(
            "commands", find, keep=lambda found: not found.tried.failures or bool(found.grants)
        )

    def _canary(self) -> tuple[str, list[Problem]]:
        """What was proved, for the user, and what was not."""
        subject = self.tried.subject
        if subject.shares_files:
            return "measured in your own checkout", []
        if (tool := connection_step.outside_tool(subject)) and not self.answers.canary:
            if self.answers.canary is None:
                return "", [connection_step.may_it_probe(tool)]
            self.reporter.warn(
                f"The commands use {tool}, so it was not proved that they read the workspace's files."
            )
            return "", []
        with subject.turn("Checking that the commands run the workspace's files"):
            found = self._remembered(
                "canary", Canary(self.tried).probe, keep=lambda found: not self.tried.failures
            )
        self.tried = self._with_todays_settings(found.tried)
        return connection_step.what_it_proved(found), list(connection_step.blind_commands(found))

    def _proofs(self) -> Iterator[Problem]:
        tried, subject = self.tried, self.tried.subject
        may_spoil = not subject.shares_files and not connection_step.outside_tool(subject)

        def prove() -> tuple[list[Problem], dict[str, str]]:
            with subject.turn("Checking that the score measures the scope"):
                found = [*doubts(tried), *(proofs(tried, thorough=self.draft) if may_spoil else ())]
            return [*found, *filter(None, [unbuilt_sources(tried)])], workload_in_scope(tried)

        found, workload = self._remembered("proofs", prove)
        self.tried = replace(tried, subject=_with_findings(subject, found, workload))
        if files := [path for path in workload if not path.endswith("/")]:
            self.reporter.warn(
                f"The benchmark's own files stay read-only: {some(files)}. Name one in `scope` to allow changes."
            )
        yield from found

    def _remembered(
        self, step: str, find: Callable[[], Result], keep: Callable[[Result], bool] = bool
    ) -> Result:
        subject = self.tried.subject
        settings = replace(self.spec.check, **{name: getattr(Check, name) for name in _ONLY_THE_BASELINE})
        files = frozenset(item for item in subject.entries.items() if item[0] != self.spec_name)
        key = (step, files, subject.scope.files, settings, subject.config.links, self.closed, self.draft)
        if key in self.memory:
            return self.memory[key]  # type: ignore[no-any-return]
        if keep(found := find()):
            self.memory[key] = found
        return found

    def _with_todays_settings(self, tried: Tried) -> Tried:
        """It may be a remembered one, from before a setting changed that it does not depend on."""
        spec, now = consent.with_grants(self.spec, tried.subject.config.allow), self.tried.subject.setup
        setup = replace(
            tried.subject.setup.under(spec),
            base_commit=now.base_commit,
            settings=now.settings,
            task_scripts=now.task_scripts,
            watched=now.watched,
            allow=tuple(grant.text for grant in spec.check.allow),
        )
        return replace(tried, subject=Subject(self.project, spec, setup, self.reporter))

    def _nothing_to_repeat(self) -> bool:
        """Take over what the run was set up with, if all that has changed since concerns only the baseline."""
        earlier, subject = self.earlier, self.tried.subject
        if not earlier or earlier.base_commit != subject.setup.base_commit:
            return False
        was, now = earlier.settings, subject.setup.settings
        changed = {name for name in {*was, *now} if was.get(name) != now.get(name)}
        spec = consent.granted(self.project, self.spec, earlier)
        # With no change at all, it is something outside that has changed, and that could be anything.
        if not changed or not changed <= {*_ONLY_THE_BASELINE, "one_shot"}:
            return False
        if not replace(earlier, settings=now).covers(spec):
            return False
        self.tried = self._with_todays_settings(
            Tried(replace(subject, setup=earlier.unmeasured().under(spec)))
        )
        return True


def _with_findings(subject: Subject, found: Iterable[Problem], workload: dict[str, str]) -> Subject:
    by_kind = {each.kind: each for each in found}

    def items(kind: str) -> tuple[str, ...]:
        return by_kind[kind].items if kind in by_kind else ()

    return commands_step.with_large_files_shared(
        subject.knowing(
            closed={**workload, **dict.fromkeys(items("fallback"), UNBUILT)},
            caveats={kind: by_kind[kind].text for kind in ("scorer_in_scope", "one_seed") if kind in by_kind},
            scorers=items("scorer_in_scope"),
            seeded=items("one_seed"),
        )
    )
