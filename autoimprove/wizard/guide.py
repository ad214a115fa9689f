"""What every set-up step works with: the user, their files, a model and a place to try things."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoimprove.agent.provider import Provider, ProviderError
from autoimprove.agent.workspace import AgentWorkspace, Assignment
from autoimprove.dialog import Dialog
from autoimprove.errors import AutoimproveError, NotReady, UsageError
from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.journal import goals
from autoimprove.readiness import consent, needs
from autoimprove.spec.model import Agent, Spec
from autoimprove.spec.parser import load_spec, parse_spec, read_spec_text
from autoimprove.spec.scope import matches
from autoimprove.spec.writer import with_field
from autoimprove.system import checkout_extras, confirmations, trees
from autoimprove.system.checkout import Checkout, SetupFailed
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.system.files import write_atomically
from autoimprove.system.git import Git
from autoimprove.system.project import Project
from autoimprove.text import dollars, some

SPEC_NAME = "improve.md"


class SetupBroken(NotReady):
    """`setup` failed in a scratch checkout."""


@dataclass(frozen=True)
class ScratchCheckout:
    """A throwaway checkout of HEAD and the uncommitted files."""

    checkout: Checkout

    @property
    def path(self) -> Path:
        return self.checkout.path

    @property
    def links(self) -> tuple[str, ...]:
        return self.checkout.config.links

    def link(self, paths: Sequence[str]) -> None:
        """Add links without making the checkout anew, which would lose the files put there to be tried."""
        checkout = self.checkout
        for path in paths:
            checkout_extras.link(checkout.project.repo.work_tree, checkout.root, path, ())
        checkout.config = replace(checkout.config, links=(*self.links, *paths))

    def run(self, command: str, *, pipefail: bool = False, seed: int = 0) -> Completed:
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
        confirmations.remember(self.project, "written", self._ever_written())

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
        consent.confirm(self.project, self.dialog, spec)

    @contextmanager
    def scratch_checkout(self, spec: Spec | None = None) -> Iterator[ScratchCheckout]:
        answers = confirmations.recall(self.project, "links") or {}
        with self._checkout(spec, reveal=True) as checkout:
            scratch = ScratchCheckout(checkout)
            ignored = needs.likely_links(self.project, spec, desperate=True) if answers else []
            scratch.link([path for path in ignored if answers.get(path) and path not in scratch.links])
            yield scratch

    def has_model(self, agent: Agent) -> bool:
        return self._model_for(agent) is not None

    def _model_for(self, agent: Agent) -> Provider | None:
        try:
            provider = self.find_provider(agent)
        except AutoimproveError:
            return None
        return provider if provider.uses_model or agent.provider == "command" else None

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
        """The files that set-up wrote and nobody has committed, relative to the repository's root."""
        uncommitted = self.project.repo.uncommitted()
        written = map(self.project.to_root, self._ever_written())
        return [path for path in written if uncommitted.get(path) in ("??", "A ", "AM")]

    def _ever_written(self) -> list[str]:
        return list(dict.fromkeys([*(confirmations.recall(self.project, "written") or ()), *self.written]))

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
    ) -> Iterator[tuple[Provider, AgentWorkspace, Checkout] | None]:
        """A provider that fails here is reported, and set-up goes on without it."""
        if not (provider := self._model_for(agent)):
            yield None
            return
        if spec and (agent.command or agent.base_url):
            self.confirm_commands(spec)
        elif agent.command or agent.base_url:
            asked = Spec("", agent=Agent(command=agent.command, base_url=agent.base_url))
            consent.confirm(self.project, self.dialog, asked, subject="agent")
        spent: list[float] = []
        self.dialog.say(f"  Asking {provider.label}...")
        # Even a question asked during set-up must not show a model the holdout.
        with self._checkout(spec or self.spec_if_any(), reveal=False, run_setup=False) as checkout:
            try:
                yield provider, AgentWorkspace(checkout, replace(assignment, on_spend=spent.append)), checkout
            except ProviderError as error:
                self.dialog.warn(f"{provider.label} failed: {error}")
        if sum(spent):
            self.dialog.say(f"  That cost {dollars(sum(spent))}.")

    def spec_if_any(self) -> Spec | None:
        try:
            return load_spec(self.spec_path, require_run=False)
        except (AutoimproveError, OSError):
            return None

    @contextmanager
    def _checkout(self, spec: Spec | None, *, reveal: bool, run_setup: bool = True) -> Iterator[Checkout]:
        project = self.project
        commit = needs.preview_commit(project, list(project.repo.uncommitted()))
        config = needs.config_for(project, spec or Spec(""), commit, needs.likely_links(project, spec))
        # Ahead of an editable install, which would run the user's checkout instead.
        config = replace(
            config, python_path=needs.import_roots(project), setup=config.setup if run_setup else None
        )
        checkout = Checkout(project, config, temporary_name(), reveal=reveal)
        try:
            checkout.load(commit)
            yield checkout
        except SetupFailed as error:
            message = f"`setup` {error.completed.failure}:\n{error.completed.tail()}"
            raise SetupBroken(message, f"Mend `setup` in {self.spec_name}.") from None
        finally:
            checkout.delete()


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
