"""What the four agent CLIs share: finding one, running it once, and making sense of how it ended."""

import fnmatch
import re
import shutil
import tempfile
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoimprove.agent.provider import Proposal, Provider, ProviderError, Workspace
from autoimprove.errors import NotReady
from autoimprove.execute import process
from autoimprove.execute.access import Login
from autoimprove.execute.completed import Completed
from autoimprove.providers import logins
from autoimprove.providers.account import OUT_OF_MONEY, AgentReply
from autoimprove.providers.endpoints import check_url
from autoimprove.providers.transcript import MAX_CALLS, Transcript
from autoimprove.spec.model import Agent
from autoimprove.system.resources import render
from autoimprove.text import one_line, some

_QUERY_TIMEOUT_S = 60
# Enough to read a file, edit it and say so, with one call to spare.
_PROBE_CALLS = 4
_LOGIN_GRACE_S = 30


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    prompt: str
    env: dict[str, str] = field(default_factory=dict)
    # Called once the program has ended.
    clean_up: Callable[[], None] = lambda: None


class AgentCli(Provider):
    uses_model = True
    runs_code = False
    reviews_by_default = True

    program: str
    product: str
    package: str
    # The fix for being logged out.
    login: str
    transcript: type[Transcript]
    # An older version will do, if its help lists these flags.
    tested_version: tuple[int, int, int]
    needed_flags: tuple[str, ...]
    help_arguments: tuple[str, ...] = ("--help",)
    # Added to its environment, for a session and when it is asked its version.
    variables: Mapping[str, str] = {}
    # The folders and files, at any depth, that it edits only when a person approves.
    protected_names: tuple[str, ...] = ()

    # What `--version` printed, once checked.
    version = ""
    _has_worked = False
    _login_failed_at: float | None = None

    @abstractmethod
    def check_account(self, *, cost_cap: bool) -> None:
        """Raise NotReady if logged out or, under a cap, if costs will not be known."""

    @abstractmethod
    def launch(self, prompt: str, workspace: Workspace, *, edit: bool) -> Launch:
        """One fresh, headless session. Without `edit`, it gets no tools."""

    def check(self, *, cost_cap: bool) -> None:
        if not shutil.which(self.program):
            raise NotReady(f"{self.product} is not installed.", f"Run `npm install -g {self.package}`.")
        check_url(self.agent.base_url)
        self._check_version()
        self.check_account(cost_cap=cost_cap)

    def propose(self, brief: str, workspace: Workspace) -> Proposal:
        protected = [path for path in workspace.files if self.protects(path)]
        named = some(protected, 20) if 0 < len(protected) < len(workspace.files) else ""
        if workspace.task == "setup" and self.protected_names:
            named = f"a file or folder named {', '.join(self.protected_names)}"
        prompt = render("agent/cli.md", brief=brief, workspace=workspace, protected=named)
        return self._proposal(self._shared_login_session(prompt, workspace, edit=True), workspace)

    def probe(self, prompt: str, workspace: Workspace) -> Proposal:
        """A short session, started just as an experiment's is."""
        return self._proposal(self._session(prompt, workspace, edit=True, most_calls=_PROBE_CALLS), workspace)

    def protects(self, path: str) -> bool:
        return any(fnmatch.filter(path.split("/"), pattern) for pattern in self.protected_names)

    def own_login(self) -> Login:
        """The keys and folders that it gets inside the sandbox."""
        return logins.of_program(self.program, self.agent)

    @property
    def metered_agent(self) -> Agent:
        """With the address that its requests go to, on which the price of an open model depends."""
        return self.agent

    def ask(self, prompt: str, workspace: Workspace) -> str:
        prompt = f"{render('agent/ask.md')}\n{prompt}"
        return self._shared_login_session(prompt, workspace, edit=False).answer()

    def query(self, *arguments: str, env: Mapping[str, str] | None = None) -> Completed:
        """Ask the CLI about itself, away from any project's settings. No model is called."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
            return process.run(
                [self.program, *arguments], cwd=Path(empty), timeout_s=_QUERY_TIMEOUT_S, env=env
            )

    def logged_out(self) -> NotReady:
        return NotReady(f"{self.product} is not logged in.", self.login)

    def _check_version(self) -> None:
        update = f"Run `npm install -g {self.package}@latest`."
        asked = self.query("--version", env=self.variables)
        if not asked.ok:
            said = one_line(asked.tail(300), 300)
            raise NotReady(f"`{self.program} --version` {asked.failure}. {said}".strip(), update)
        self.version = one_line(asked.stdout)
        version = re.search(r"(\d+)\.(\d+)\.(\d+)", asked.stdout + asked.stderr)
        if version and tuple(map(int, version.groups())) >= self.tested_version:
            return
        manual = self.query(*self.help_arguments)
        if missing := [flag for flag in self.needed_flags if flag not in manual.stdout + manual.stderr]:
            name = f"{self.product} {version[0]}" if version else self.product
            raise NotReady(f"{name} is too old: it lacks {some(missing)}.", update)

    def _proposal(self, reply: AgentReply, workspace: Workspace) -> Proposal:
        """A denied edit is an error if nothing else was edited. Otherwise the rest is judged, with a note."""
        proposal = reply.proposal()
        if not reply.denials:
            return proposal
        paths = [path for path in reply.denials if path]
        why = reply.denials[paths[0] if paths else ""]
        denial = f"{self.product} denied the edit{' to ' + some(paths) if paths else ''}: {why}"
        if not _has_edits(workspace):
            return replace(proposal, error=denial)
        return replace(proposal, reasoning=f"{denial}\n\n{proposal.reasoning}".strip()) if paths else proposal

    def _shared_login_session(self, prompt: str, workspace: Workspace, *, edit: bool) -> AgentReply:
        """A subscription's refresh token works once, so of two processes that renew it together, one fails.

        The winner stores a new token. So where there may be a second process, a failed login is tried again.
        """
        try:
            reply = self._session(prompt, workspace, edit=edit)
        except ProviderError as error:
            if error.remedy == self.login and (self._has_worked or self.agent.parallel > 1):
                since = self._login_failed_at = self._login_failed_at or time.monotonic()
                if time.monotonic() - since < _LOGIN_GRACE_S:
                    raise ProviderError(error.message, error.remedy, kind="transient") from error
            raise
        self._has_worked, self._login_failed_at = True, None
        return reply

    def _session(
        self, prompt: str, workspace: Workspace, *, edit: bool, most_calls: int = MAX_CALLS
    ) -> AgentReply:
        transcript = self.transcript(self.metered_agent, workspace, self.label, self.login, most_calls)
        if transcript.meter.must_stop:
            return AgentReply(cut_short=OUT_OF_MONEY)
        launch = self.launch(prompt, workspace, edit=edit)
        env = {"TMPDIR": str(workspace.scratch), "NO_COLOR": "1", **self.variables, **launch.env}
        try:
            done = workspace.run(
                [self.program, *launch.arguments],
                stdin=launch.prompt,
                env=env,
                on_line=transcript.on_line,
                login=self.own_login(),
            )
        finally:
            launch.clean_up()
            transcript.close()
        return transcript.outcome(done)


def project_folders(folder: Path) -> list[Path]:
    """From `folder` up to the root of its repository: where a CLI looks for a project's own settings."""
    above = (folder, *folder.parents)
    root = next((each for each in above if (each / ".git").exists()), folder)
    return [each for each in above if each.is_relative_to(root)]


def _has_edits(workspace: Workspace) -> bool:
    listed = workspace.run(
        ["git", "ls-files", "-z", "--modified", "--others", "--exclude-standard"], login=Login()
    )
    return not listed.ok or any(map(workspace.may_edit, listed.stdout.split("\0")[:-1]))
