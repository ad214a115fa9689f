"""The user's checkout while a step-mode run has it: borrowing it, reading a candidate off it, giving it back."""

import shlex
from dataclasses import replace

from autoimprove.agent.candidate import Candidate, broken_rule, unstorable
from autoimprove.clients.step import users_work
from autoimprove.clients.step.run_files import RunFiles, survey, uncopyable
from autoimprove.clients.step.saved_checkout import SavedCheckout, vacate
from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.journal.state import RunState
from autoimprove.spec.parser import parse_spec
from autoimprove.system import trees
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.git import GitError, Repository
from autoimprove.system.project import Project
from autoimprove.system.raw_files import Files
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.working_tree import Head, Tell, WorkingTree, Write
from autoimprove.text import some

_NEVER_JUDGED = "Edits that were never judged"


class UserCheckout:
    """Each step can be repeated after a crash, and saves whatever it would overwrite."""

    def __init__(self, project: Project, original: SavedCheckout, state: RunState, tell: Tell) -> None:
        self.project = project
        self.original = original
        self.state = state
        self.tell = tell
        self.spec = parse_spec(original.spec_text, filename=original.spec_name)
        setup = state.setup_for(self.spec)
        self.scope = setup.scope(project, self.spec)
        self._repo = project.repo
        self._tree = WorkingTree(project)
        self._config = setup.config

    def borrow(self) -> None:
        """Note what is the user's, then put the checkout on the run's branch."""
        repo, original, state = self._repo, self.original, self.state
        if repo.current_branch() != state.branch and repo.is_checked_out(state.branch):
            raise NotReady(
                f"{state.branch} is checked out in another worktree.", "Switch that one to another branch."
            )
        users_work.note(self._tree, original, self._in_scope, self.tell)
        try:
            added = {
                each.path for each in repo.changes(original.user_commit, state.best_commit) if not each.old
            }
            ignored = added.difference(original.alone)
            self._tree.refuse_occupied([path for path in ignored if trees.is_storable(repo.work_tree, path)])
            self.record()
            head = Head(state.best_commit, state.branch)
            self._files().put(state.best_commit, original.user_commit, "Edits", {}, head)
        except AutoimproveError:
            users_work.release_copies(self._tree, original, self.tell)
            vacate(repo)
            raise

    def record(self) -> None:
        self.leave_spec_alone()
        self.original.longest_silence_s = self.spec.agent.timeout_s
        self.original.holdout = [*self._config.hidden, *self._config.hidden_links]
        self.original.write(self._repo)

    @property
    def away(self) -> bool:
        """Whether the checkout has left the run's branch. Its files are then not the run's to judge or change."""
        return self._repo.current_branch() != self.state.branch

    def require_here(self) -> None:
        if self.away:
            raise NotReady(
                f"The checkout has moved to {_place(self._repo)}, so nothing in it was judged or changed.",
                f"If you moved it, go back: git switch {shlex.quote(self.state.branch)}\n"
                "If the user did, ask them: `autoimprove start` takes it again, `autoimprove stop` ends the run.",
            )

    def leave_spec_alone(self) -> None:
        """Make an edited improve.md the user's own business, like any file that was theirs at the start."""
        _leave_spec_alone(self.project, self.original, self.state.best_commit)

    def edits(self) -> list[str]:
        return self._files().edits(self.state.best_commit)

    def snapshot(self) -> tuple[Candidate, SavedEdit | None]:
        """The candidate, and a copy of the edits from which it was made."""
        repo, project, files, best = self._repo, self.project, self._files(), self.state.best_commit
        if not (edited := files.edits(best)):
            return Candidate(best), None
        on_disk = {} if uncopyable(repo.work_tree, edited) else self._tree.read(edited)
        resting = files.resting.files(best, on_disk)
        copy = (
            SavedEdit.create(repo, f"Experiment {self.state.free_id()}", resting, on_disk)
            if on_disk
            else None
        )
        unstored = Candidate(best, files=tuple(map(project.from_root, edited[:20])))
        if rejection := unstorable(repo.work_tree, edited, project):
            return replace(unstored, rejection=rejection), copy
        try:
            tree = trees.with_files(repo, best, [path for path in edited if path not in files.resting.edited])
        except GitError as error:
            if error.remedy:
                raise
            return replace(unstored, rejection=f"the edit could not be read ({error.message})"), copy
        # The user's own edits are taken out before anything of such a file enters git.
        shared = {path: file for path, file in on_disk.items() if path in files.resting.edited}
        for path, committed in files.resting.committed(best, shared).items():
            file, fits = self._tree.conversion.merge(committed, resting[path], on_disk[path])
            if not fits:
                reason = "it overlaps the user's uncommitted edits, which are no part of the run"
                return replace(unstored, rejection=reason), copy
            earlier = repo.entries(best, [path]).get(path)
            entry = self._tree.conversion.to_entry(path, file, earlier) if file else None
            tree = trees.with_entries(repo, tree, {path: entry})
        if not (paths := [change.path for change in repo.changes(best, tree)]):
            return Candidate(best), copy
        rejection = broken_rule(repo.work_tree, paths, project, self.scope)
        return Candidate(best, tree, tuple(map(project.from_root, paths)), rejection), copy

    def reclaim_branch(self) -> None:
        """Move the run's branch to the best commit. Commits that the engine did not make are set aside."""
        repo, state, ref = self._repo, self.state, f"refs/heads/{self.state.branch}"
        tip = repo.resolve(ref)
        if tip and not state.made(tip):
            saved = repo.keep_reachable(tip)
            self.tell(f"Commits made by hand are no part of the run, and are saved: git log {saved}")
        if tip != state.best_commit:
            repo.set_ref(ref, state.best_commit, expected=tip or "")

    def settle(self, known: str, what: str, judged: Files | None = None) -> None:
        """Bring the branch and the files to the best commit. They rest on `known`, with the edits `judged`."""
        self.reclaim_branch()
        if self.away:
            self.tell(f"The checkout has moved to {_place(self._repo)}, so its files were left as they are.")
        else:
            self._files().put(self.state.best_commit, known, what, judged or {})

    def bring_back(self, edit: SavedEdit) -> None:
        """Return the edits of a candidate that never got its verdict, to files that nobody has touched since."""
        if not self.away:
            before = edit.before()
            untouched = {path: file for path, file in self._tree.read(before).items() if file == before[path]}
            self._tree.write(
                Write(untouched, {path: file for path, file in edit.after().items() if path in untouched})
            )

    def tidy(self) -> None:
        """Before the run ends: set aside whatever was never judged, unless the user has moved on."""
        self.leave_spec_alone()
        if self.away:
            self.reclaim_branch()
        else:
            self.settle(self.state.best_commit, _NEVER_JUDGED)

    def give_back(self) -> None:
        _give_back(self.project, self.original, self._files(), self.state.best_commit, self.tell)

    def _files(self) -> RunFiles:
        return RunFiles(self._tree, self.original, self._config, self._in_scope, self.tell)

    def _in_scope(self, path: str) -> bool:
        return self.scope.refusal(self.project.from_root(path)) is None


def give_back_without_journal(project: Project, original: SavedCheckout, tell: Tell) -> None:
    """The journal is gone, as after `git clean -x`, but the user can still have their checkout back."""
    head = project.repo.head()
    _leave_spec_alone(project, original, head)
    files = RunFiles(WorkingTree(project), original, CheckoutConfig(), lambda path: False, tell)
    _give_back(project, original, files, head, tell)


def _leave_spec_alone(project: Project, original: SavedCheckout, commit: str) -> None:
    path = project.to_root(original.spec_name)
    if path not in original.alone and any(path in paths for paths in survey(project.repo, commit)):
        original.alone.append(path)


def _give_back(project: Project, original: SavedCheckout, files: RunFiles, known: str, tell: Tell) -> None:
    repo = project.repo
    if (branch := repo.current_branch()) == original.branch:
        commit, obstacle = _way_back(project, original)
        files.put(commit, known, _NEVER_JUDGED, {}, Head(commit, None if obstacle else original.user_branch))
        if obstacle:
            tell(f"The checkout is back on {commit[:7]}, with a detached HEAD: {obstacle}")
        else:
            tell(f"The checkout is back on {original.user_branch or commit[:7]}.")
    elif branch != original.user_branch:
        tell(f"The checkout had moved to {_place(repo)}, and was left there.")
    vacate(repo)
    users_work.release_copies(WorkingTree(project), original, tell)


def _way_back(project: Project, original: SavedCheckout) -> tuple[str, str | None]:
    """The commit to return to, and what keeps the checkout off the user's branch, if anything does."""
    repo, branch = project.repo, original.user_branch
    if not branch:
        return original.user_commit, None
    if not (tip := repo.resolve(f"refs/heads/{branch}")):
        return original.user_commit, f"the branch {branch} is gone."
    switch = f"git switch {shlex.quote(branch)}"
    # Laid over newer commits, the user's older files would undo them at the next `git commit -a`.
    uncommitted = {*original.alone, *original.shared, *original.staged}
    if both := [each.path for each in repo.changes(original.user_commit, tip) if each.path in uncommitted]:
        return original.user_commit, (
            f"{branch} has new commits to files that you had not committed "
            f"({some([project.from_root(path) for path in both])}). "
            f"To merge the two: git stash --include-untracked && {switch} && git stash pop"
        )
    # So would the files of a second checkout of one branch, after a commit in the first.
    if repo.is_checked_out(branch):
        return tip, f"{branch} is checked out in another worktree. Once it is not: {switch}"
    return tip, None


def _place(repo: Repository) -> str:
    return repo.current_branch() or "a detached HEAD"
