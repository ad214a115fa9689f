"""The workflows of `install github`, with their steps run here as a hosted runner would run them."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from autoimprove.extras.github import source, workflows
from autoimprove.spec.parser import parse_spec
from autoimprove.system.project import Project
from tests.merge.stand_in_gh import GitHub
from tests.support import parts
from tests.support.forked import ForkedRepo
from tests.support.scripted import improve_md

SOURCE = "git+https://example.invalid/autoimprove@0123abc"
AGENT = f"""\
case $AUTOIMPROVE_EXPERIMENT in
1) {parts.sets("a", "cost_a", 90)} ;;
*) {parts.sets("b", "cost_b", 80)} ;;
esac
"""


class Runner:
    """Runs each job in a fresh clone with a fresh home. Only `sudo`, `pipx` and the actions are stand-ins."""

    def __init__(self, repo, name):
        self.github, self._repo = GitHub(repo), repo
        self.workflow = yaml.safe_load(repo.read(f".github/workflows/{name}.yml"))
        self.artifacts, self.summary = repo.path.parent / "artifacts", repo.path.parent / "summary.md"
        self.installs = repo.path.parent / "installs"
        for program in ("sudo", "pipx"):
            (self.github.bin / program).write_text(f'#!/bin/sh\necho "$*" >> {self.installs}\n')
            (self.github.bin / program).chmod(0o755)

    def job(self, name, commit="main"):
        """The last step that ran, or the first that failed."""
        job, failed = self.workflow["jobs"][name], None
        self.temp = Path(tempfile.mkdtemp(dir=self._repo.path.parent))
        self.workspace = self._repo.path.parent / "workspace"
        shutil.rmtree(self.workspace, ignore_errors=True)
        self.workspace.mkdir()
        self._sha = self.github.git("rev-parse", commit)
        for step in job["steps"]:
            if failed and not re.search(r"always\(\)|!cancelled\(\)", step.get("if", "")):
                continue
            if "uses" in step:
                self._action(step["uses"], {key: self._expand(each) for key, each in step["with"].items()})
            elif (done := self._run(job, step)).returncode:
                failed = failed or done
        return failed or done

    def _run(self, job, step):
        env = {
            **os.environ,
            "PATH": self.github.env["PATH"],
            "HOME": str(self.temp),
            "AUTOIMPROVE_HOME": str(self.temp / "home"),
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_SHA": self._sha,
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            **{
                key: self._expand(each)
                for key, each in (self.workflow.get("env", {}) | step.get("env", {})).items()
            },
        }
        folder = self.workspace / job.get("defaults", {}).get("run", {}).get("working-directory", ".")
        argv = ["bash", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(
            argv, cwd=folder, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )

    def _action(self, action, given):
        if action.startswith("actions/checkout@"):
            self._repo.git("clone", "-q", "--no-local", str(self.github.bare), str(self.workspace))
            self._repo.git("-C", str(self.workspace), "reset", "-q", "--hard", self._sha)
        elif action.startswith("actions/upload-artifact@"):
            shutil.rmtree(self.artifacts, ignore_errors=True)
            self.artifacts.mkdir()
            path = Path(given["path"])
            for file in path.iterdir() if path.is_dir() else [path]:
                shutil.copy(file, self.artifacts)
        else:
            shutil.copytree(self.artifacts, given["path"], dirs_exist_ok=True)

    def _expand(self, value):
        known = {"runner.temp": str(self.temp), "github.token": self.github.env["GH_TOKEN"]}
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: known.get(found[1], ""), str(value))


def commit_project(repo, folder="", *flags):
    """With its workflows."""
    files = {**parts.FILES, "agent.sh": AGENT, ".gitignore": "__pycache__/\n"}
    files["improve.md"] = improve_md(
        "bash agent.sh", scope="parts/", stop="rounds: 1", check="sandbox: off\ncoverage: off"
    )
    project = ForkedRepo(repo.path / folder)
    project.write(files).cli("install", "github", "--source", SOURCE, *flags)
    repo.commit()


def passes(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_night_after_night_on_fresh_runners_leaves_one_pull_request(repo):
    commit_project(repo, "sub folder")
    runner = Runner(repo, "autoimprove-sub-folder")
    github = runner.github
    passes(runner.job("improve"))
    assert "Opened" in passes(runner.job("publish"))
    assert f"install {SOURCE}" in runner.installs.read_text() and "userns=0" in runner.installs.read_text()

    head = repo.commit({"sub folder/parts/c.py": "cost_c = 50\n"})
    repo.git("push", "-q", "origin", "main")
    passes(runner.job("improve"))
    assert "Updated" in passes(runner.job("publish"))
    (pull,) = github.pulls
    assert github.git("log", "--format=%s", f"{head}..{pull['head']}") == "Set cost_b to 80\nSet cost_a to 90"
    assert "| Benchmark | 350 | 320 |" in pull["body"] and "350 | 320" in runner.summary.read_text()

    # Were the job with the token ever to meet another main, it would refuse to run its commands.
    repo.commit({"sub folder/notes.txt": "moved\n"})
    repo.git("push", "-q", "origin", "main")
    refused = runner.job("publish")
    assert refused.returncode == 3 and "needs an answer" in refused.stderr


def test_the_check_comments_on_a_pull_request_and_fails_only_a_loss(repo):
    commit_project(repo, "", "--check")
    runner = Runner(repo, "autoimprove-check")
    for files, code, said in [
        (
            {"check.py": "assert True\n", "parts/b.py": "cost_b = 104\n"},
            0,
            "| Benchmark | 400 | 404 | 1.0% worse |",
        ),
        ({"parts/b.py": "cost_b = 200\n"}, 4, "**25.0% worse**"),
        ({"bench.py": "print('SCORE: 1')\n"}, 0, "**Not compared**"),
    ]:
        repo.git("switch", "-qC", "theirs", "main")
        repo.commit(files)
        repo.git("push", "-qf", "origin", "theirs")
        done = runner.job("measure", "theirs")
        assert done.returncode == code, done.stderr
        passes(runner.job("comment"))
        comment = (runner.github.bare / "comment.md").read_text()
        assert comment.startswith("**") and said in comment


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("provider", ["any", "claude, codex", "tune"])
def test_actionlint_finds_nothing_and_no_token_is_near_the_projects_code(repo, provider):
    repo.commit({"improve.md": improve_md("", stop="budget: 9h").replace("command\ncommand: ", provider)})
    repo.write({".gitmodules": "", ".gitattributes": "*.md filter=lfs\n"} if provider == "tune" else {})
    files = list(repo.json("install", "github", "--check")["files"])
    linted = subprocess.run(["actionlint", *files], cwd=repo.path, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
    nightly, check = (yaml.safe_load(Path(each).read_text())["jobs"] for each in files)
    for job in (nightly["improve"], check["measure"]):
        assert (
            job["permissions"] == {"contents": "read"}
            and job["steps"][0]["with"]["persist-credentials"] is False
        )
        assert not any("token" in str(step) for step in job["steps"] if "--yes" in step.get("run", ""))
    assert ("submodules" in str(nightly)) == ("lfs" in str(nightly)) == (provider == "tune")
    assert "--budget 14400s" in str(nightly) and not re.search(r"install \"?autoimprove", str(nightly))


@pytest.mark.parametrize(
    ("agent", "packages", "keys"),
    [
        ("provider: claude/opus", "@anthropic-ai/claude-code", ["ANTHROPIC_API_KEY"]),
        ("provider: codex", "@openai/codex", ["CODEX_API_KEY"]),
        ("provider: tune\nreview: gemini", "@google/gemini-cli", ["GEMINI_API_KEY"]),
        (
            "provider: openai\njudge: claude opus",
            "@anthropic-ai/claude-code",
            ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"],
        ),
    ],
)
def test_a_runner_gets_the_program_and_the_key_of_each_agent(repo, agent, packages, keys):
    spec = parse_spec(f"## Change\nscope: a\n## Check\nrun: a\ngoal: lower\n## Agent\n{agent}")
    (path,) = workflows.install(Project(repo.path), spec, SOURCE, check=False)
    assert f"--global {packages}\n" in path.read_text()
    assert re.findall(r"secrets\.(\w+)", path.read_text()) == keys


def test_installing_again_keeps_edits_and_bad_input_is_refused(repo):
    assert "autoimprove init" in repo.cli("install", "github", code=2).stderr
    commit_project(repo, "", "--check")
    for bad in ("autoimprove", "git+https://me:key@example.invalid/a", "https://a/${{ x }}"):
        repo.cli("install", "github", "--source", bad, code=2)
    nightly = repo.path / ".github/workflows/autoimprove.yml"
    nightly.write_text(nightly.read_text().replace("17 2", "5 1"))
    for flags, fates in [
        (["--source", SOURCE], ["left alone", "unchanged"]),
        (["--uninstall"], ["left alone", "removed"]),
    ]:
        assert list(repo.json("install", "github", *flags)["files"].values()) == fates
    assert "5 1" in nightly.read_text()


def test_the_source_is_where_this_copy_came_from_without_a_login(repo, monkeypatch):
    def source_of(recorded):
        monkeypatch.setattr(
            source, "distribution", lambda name: SimpleNamespace(read_text=lambda file: recorded)
        )
        return source.own_source()

    from_git = '{"url": "https://me:key@example.invalid/a.git", "vcs_info": {"commit_id": "abc"}}'
    assert source_of(from_git) == "git+https://example.invalid/a.git@abc"
    from_clone, pushed = f'{{"url": "{repo.path.as_uri()}", "dir_info": {{}}}}', repo.commit({"a": "a"})
    assert source_of(None) is source_of(from_clone) is None
    repo.git("remote", "add", "origin", "git@example.invalid:team/a.git")
    repo.git("update-ref", "refs/remotes/origin/HEAD", pushed)
    repo.commit({"a": "not pushed"})
    assert source_of(from_clone) == f"git+https://example.invalid/team/a.git@{pushed}"
