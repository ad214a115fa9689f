"""What every set-up step works with: the user, their files, a model and a place to try things."""

import os
import posixpath
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoimprove.agent.provider import Provider, ProviderError
from autoimprove.agent.workspace import AgentWorkspace, Assignment
from autoimprove.dialog import Dialog, Reporter
from autoimprove.errors import AutoimproveError, NotReady, UsageError
from autoimprove.execute import process
from autoimprove.execute.checkout import SetupFailed
from autoimprove.execute.completed import Completed
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.journal import goals
from autoimprove.readiness import needs
from autoimprove.readiness.git_step import preview_commit, set_up_files
from autoimprove.readiness.waiting import context_for
from autoimprove.spec.model import Agent, Spec
from autoimprove.spec.parser import load_spec, parse_spec, read_spec_text
from autoimprove.spec.scope import matches
from autoimprove.spec.writer import with_field
from autoimprove.system import confirmations, machine, trees
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.system.files import remove, write_atomically
from autoimprove.system.git import Git
from autoimprove.system.project import Project
from autoimprove.text import dollars, some
from autoimprove.wizard import ready_consent

SPEC_NAME = "improve.md"


class SetupBroken(NotReady):
    """`setup` or `build` failed in a scratch checkout."""


@dataclass(frozen=True)
class ScratchCheckout:
    """A throwaway checkout of HEAD and the uncommitted files."""

    checkout: IsolatedCheckout
    reporter: Reporter

    @property
    def path(self) -> Path:
        return self.checkout.path

    def put(self, path: str, content: bytes) -> None:
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        # A command that ran here may have left a link in its place.
        file.unlink(missing_ok=True)
        file.write_bytes(content)

    def run(self, command: str, *, pipefail: bool = False, seed: int = 0) -> Completed:
        """It waits for any other run's noisy samples, which it would disturb."""
        folder, waiting = self.checkout.project.folder, context_for(self.reporter).waiting
        with machine.turn(folder, alone=False, cancel=threading.Event(), waiting=waiting):
            return self.checkout.run(
                process.bash(command, pipefail=pipefail), env={"AUTOIMPROVE_SEED": str(seed)}
            )


def _first_provider(agent: Agent) -> Provider:
    from autoimprove.providers.registry import load_providers

    return load_providers(agent, cost_cap=False)[0]


@dataclass
class Guide:
    project: Project
    dialog: Dialog
    spec_path: Path
    # Raises AutoimproveError when no provider is usable.
    find_provider: Callable[[Agent], Provider] = _first_provider
    # Files that set-up made, relative to the project folder.
    written: list[str] = field(default_factory=list)
    # Git-ignored paths that a command turned out to need, relative to the repository's root.
    linked: list[str] = field(default_factory=list)
    # What `init` has settled so far. It stands in for improve.md, which must not exist half-finished.
    draft: Spec | None = None
    # What set-up's own questions to a model have cost.
    spent_usd: float = 0.0

    @property
    def may_link(self) -> bool:
        return (self.dialog.given("link") or "yes").lower() not in ("no", "n")

    @property
    def spec_name(self) -> str:
        """improve.md's path from the project folder."""
        return Path(os.path.relpath(self.spec_path, self.project.folder)).as_posix()

    def write(self, path: str, text: str | bytes, *, executable: bool = False) -> None:
        """Create a file. An existing one is never overwritten."""
        file = self.project.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with file.open("xb") as new:
                new.write(text.encode() if isinstance(text, str) else text)
        except FileExistsError:
            raise UsageError(
                f"{path} already exists, and was left as it is.", "Move it away first."
            ) from None
        if executable:
            file.chmod(0o755)
        self.written.append(path)
        # So that set-up still knows its own files after an interruption.
        earlier = confirmations.recall(self.project, "written") or ()
        confirmations.remember(self.project, "written", list(dict.fromkeys([*earlier, *self.written])))

    def free_path(self, wanted: str) -> str:
        stem, suffix = posixpath.splitext(wanted)
        path, number = wanted, 1
        while os.path.lexists(self.project.folder / path):
            number += 1
            path = f"{stem}_{number}{suffix}"
        return path

    def set_field(self, key: str, value: str | Sequence[str]) -> None:
        """Set one key in improve.md."""
        edited = with_field(read_spec_text(self.spec_path), key, value)
        parse_spec(edited, filename=self.spec_name, require_run=False)
        write_atomically(self.spec_path.resolve(), edited)
        shown = value if isinstance(value, str) else ", ".join(value)
        self.dialog.say(f"  Set in {self.spec_name}: {key}: {shown}")

    def confirm_commands(self, spec: Spec) -> None:
        ready_consent.confirm(self.project, self.dialog, spec)

    @contextmanager
    def scratch_checkout(self, spec: Spec | None = None) -> Iterator[ScratchCheckout]:
        with self._checkout(spec, for_model=False) as checkout:
            checkout.link([path for path in self.linked if path not in checkout.config.links])
            yield ScratchCheckout(checkout, self.dialog)

    def usable_provider(self, agent: Agent) -> Provider | None:
        try:
            return self.find_provider(agent)
        except AutoimproveError:
            return None

    def has_model(self, agent: Agent) -> bool:
        return self._model_for(agent) is not None

    def _model_for(self, agent: Agent) -> Provider | None:
        provider = self.usable_provider(agent)
        return provider if provider and (provider.uses_model or agent.provider == "command") else None

    def ask_model(self, prompt: str, agent: Agent) -> str | None:
        """A model's answer, or None if there is no model to ask."""
        with self._model(agent, None, Assignment(agent.timeout_s)) as found:
            return found[0].ask(prompt, found[1]) if found else None
        return None

    def model_edit(self, brief: str, spec: Spec, may_edit: Callable[[str], bool]) -> dict[str, bytes] | None:
        """Have a model edit a private copy. Returns the allowed files that it wrote."""
        with self._model(spec.agent, spec, Assignment(spec.agent.timeout_s, may_edit)) as found:
            if not found:
                return None
            provider, workspace, checkout = found
            if error := provider.propose(brief, workspace).error:
                self.dialog.warn(f"{provider.label}: {error}")
            changed = checkout.git.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            return {
                self.project.from_root(path): (checkout.root / path).read_bytes()
                for path in changed
                if may_edit(self.project.from_root(path))
                and trees.is_storable(checkout.root, path)
                and not (checkout.root / path).is_symlink()
            }
        return None

    def own_uncommitted(self) -> list[str]:
        return set_up_files(self.project)

    def offer_commit(self) -> None:
        """Commit the files that set-up wrote, and nothing else, if the user agrees."""
        names = [self.project.from_root(path) for path in self.own_uncommitted()]
        if set(names) - {self.spec_name} and self.dialog.confirm("commit", f"Commit {some(names, 8)}?"):
            self.commit_written()

    def commit_written(self) -> None:
        repo = self.project.repo
        if not (paths := self.own_uncommitted()):
            return
        head = repo.head()
        repo.set_ref(
            "HEAD",
            repo.commit(trees.with_files(repo, head, paths), head, "Set up autoimprove"),
            expected=head,
        )
        trees.stage(Git(repo.git_dir, repo.work_tree), paths)

    @contextmanager
    def _model(
        self, agent: Agent, spec: Spec | None, assignment: Assignment
    ) -> Iterator[tuple[Provider, AgentWorkspace, IsolatedCheckout] | None]:
        """A provider that fails here is reported, and set-up goes on without it."""
        if not (provider := self._model_for(agent)):
            yield None
            return
        if spec and (agent.command or agent.base_url):
            self.confirm_commands(spec)
        elif agent.command or agent.base_url:
            asked = Spec("", agent=Agent(command=agent.command, base_url=agent.base_url))
            ready_consent.confirm(self.project, self.dialog, asked, subject="agent")
        spent: list[float] = []
        self.dialog.say(f"  Asking {provider.label}...")
        # Even a question asked during set-up must not show a model the holdout.
        with self._checkout(spec or self.spec_if_any(), for_model=True) as checkout:
            try:
                yield provider, AgentWorkspace(checkout, replace(assignment, on_spend=spent.append)), checkout
            except ProviderError as error:
                self.dialog.warn(f"{provider.label} failed: {error}")
        self.spent_usd += sum(spent)
        if sum(spent):
            self.dialog.say(f"  That cost {dollars(sum(spent))}.")

    def spec_if_any(self) -> Spec | None:
        """improve.md, unless it is missing or still too incomplete to read."""
        try:
            return self.draft or load_spec(self.spec_path, require_run=False)
        except (AutoimproveError, OSError):
            return None

    @contextmanager
    def _checkout(self, spec: Spec | None, *, for_model: bool) -> Iterator[IsolatedCheckout]:
        project = self.project
        commit = preview_commit(project, list(project.repo.uncommitted()))
        spec = spec or Spec("")
        config = needs.config_for(
            project, spec, commit, needs.likely_links(project, spec) if self.may_link else ()
        )
        # Ahead of an editable install, which would run the user's checkout instead.
        config = replace(
            config, python_path=needs.import_roots(project), setup=None if for_model else config.setup
        )
        checkout = IsolatedCheckout(project, config, temporary_name(), reveal=not for_model)
        try:
            checkout.load(commit)
            yield checkout
        except SetupFailed as error:
            message = f"`setup` {error.completed.failure}:\n{error.completed.tail()}"
            raise SetupBroken(message, f"Mend `setup` in {self.spec_name}.") from None
        finally:
            checkout.delete()


@contextmanager
def apart(project: Project) -> Iterator[None]:
    """Make workspaces in a folder of their own, and delete it afterwards. A run may be using the usual one."""
    usual = project.area
    project.area = usual / temporary_name()
    try:
        yield
    finally:
        remove(project.area)
        project.area = usual


def make_guide(dialog: Dialog, file: Path | None = None, folder: Path | None = None) -> Guide:
    """A guide for the project in `folder` (the current one), whose improve.md is `file`."""
    folder = folder or Path.cwd()
    spec_path = folder / (file or SPEC_NAME)
    if spec_path.is_dir():
        spec_path /= SPEC_NAME
    spec_path = spec_path.parent.resolve() / spec_path.name
    guide = Guide(_project_for(folder.resolve(), spec_path), dialog, spec_path)
    spec = guide.spec_if_any()
    if (store := goals.store_for(guide.project.folder, guide.spec_name, spec.name if spec else "")).inner:
        guide.project = Project.of(store)
    return guide


def _project_for(folder: Path, spec_path: Path) -> Project:
    """The starting folder, unless the scope matches only from improve.md's own."""
    if spec_path.parent != folder and spec_path.exists():
        scope = load_spec(spec_path, require_run=False).change.scope
        for each in (folder, spec_path.parent):
            try:
                project = Project(each)
            except AutoimproveError:
                continue
            if matches(scope, project.files()):
                return project
    return Project(folder)
