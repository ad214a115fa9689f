"""Getting a project through readiness."""

from dataclasses import replace
from pathlib import Path

from autoimprove.dialog import Dialog
from autoimprove.journal.setup import Setup
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.readiness import needs
from autoimprove.readiness.baseline_step import establish_baseline
from autoimprove.readiness.git_step import choose_base_commit, make_backup, uncommitted_work
from autoimprove.readiness.plan import CheckAgent, Options, Plan
from autoimprove.readiness.readiness import announce_agent, check_commands, read_or_create_spec
from autoimprove.readiness.scope_step import resolve_scope
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.system.project import Project
from autoimprove.wizard.guide import Guide


class Wizard:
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
    def reporter(self) -> Dialog:
        return self.guide.dialog

    @property
    def dialog(self) -> Dialog:
        return self.guide.dialog

    def read_spec(self, options: Options) -> Spec:
        return options.adjust(read_or_create_spec(self.guide))

    def scope(self, spec: Spec) -> Scope:
        return resolve_scope(self.guide, spec, self.project.repo.head())[0]

    def plan(self, options: Options, base: str | None = None, earlier: Setup | None = None) -> Plan:
        guide, project, backup = self.guide, self.project, ""

        def commit() -> str:
            untracked = options.count_untracked
            theirs = [] if options.allow_dirty else uncommitted_work(guide, count_untracked=untracked)
            return base or needs.preview_commit(project, [*guide.own_uncommitted(), *theirs])

        checked = check_commands(
            guide, lambda: self.read_spec(options), commit, options.check_agent, may_edit=not base
        )
        setup = replace(checked.setup, allow=tuple(grant.text for grant in checked.spec.check.allow))
        if not base:
            head = choose_base_commit(
                guide, allow_dirty=options.allow_dirty, count_untracked=options.count_untracked
            )
            setup, backup = replace(setup, base_commit=head), make_backup(project, head)
            guide.dialog.step("Backup", True, backup)
        setup = setup.in_units_of(earlier) if earlier else setup
        runner = options.runner or LocalRunner(project)
        return Plan(
            checked.spec, establish_baseline(guide.dialog, runner, checked.spec, setup, checked.tried), backup
        )

    def confirm(self, spec: Spec, check_agent: CheckAgent | None = None) -> None:
        self.guide.confirm_commands(spec)
        if check_agent:
            announce_agent(self.guide, spec, check_agent)
