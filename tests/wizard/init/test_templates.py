"""Each template's command and extractor, on the real tool or on output recorded from it."""

import gzip
import json
import os
import re
import shutil

import pytest

from autoimprove.spec.extract import extract
from autoimprove.wizard.init.kinds import KINDS
from tests.wizard.init.support import Person, initialised, recorded, shell

pytestmark = pytest.mark.usefixtures("unproved")

GO_BENCHMARK = "func BenchmarkA(b *testing.B) {}\n"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Put a script on the PATH under a tool's name."""
    folder = tmp_path / "tools"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(name, output="", script='cat "$0.out"'):
        (folder / f"{name}.out").write_text(output)
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)

    return install


def score(repo, spec, extractor=None, **env):
    done = shell(repo, spec.check.run, **env)
    assert done.returncode == 0, done.stderr
    return extract(extractor or spec.check.score, done.stdout, done.stderr).value


@pytest.mark.parametrize("kind", KINDS)
def test_every_type_gives_a_valid_file_even_in_a_bare_repository(repo, kind):
    repo.commit({"notes.txt": "nothing"})
    spec = initialised(repo, kind=kind)
    assert spec.check.run and spec.change.scope
    assert "Try:" in spec.instructions and "Avoid:" in spec.instructions
    assert not spec.stop.unbounded
    # A project's own tests may run a Markdown formatter, which wants a blank line after each of these.
    assert not re.search(r"(?m)^(#+ .*|Try:|Avoid:)\n.", repo.read("improve.md"))


def test_a_known_tools_command_is_tried_and_left_as_it_is(repo, stand_in):
    stand_in("go", recorded("go-bench.txt"))
    repo.commit({"go.mod": "", "a/a.go": "", "a/a_test.go": GO_BENCHMARK})
    spec = initialised(repo)
    assert (spec.check.run, spec.check.score) == ("go test -run='^$' -bench=. ./...", "benchmarks")
    assert spec.change.exclude == ("**/*_test.go",) and "not working" not in repo.read("improve.md")


def test_a_known_tool_that_fails_is_kept_and_marked(repo, stand_in):
    stand_in("cargo", script="echo 'error: needs nightly' >&2; exit 101")
    repo.commit({"Cargo.toml": "", "src/lib.rs": "", "benches/a.rs": ""})
    person = Person()
    check = initialised(repo, person).check
    assert (check.run, check.score) == ("cargo bench", "benchmarks") and "needs nightly" in person.shown
    assert "not working yet. `cargo bench` exited with status 101." in repo.read("improve.md")


def test_time_becomes_the_engines_own_clock(repo):
    check = initialised(repo, Person(run="time make all")).check
    assert (check.run, check.score, check.goal) == ("make all", "wall-time", "lower")


@pytest.mark.parametrize(
    ("line", "value", "goal"),
    [
        ('print(f"loss {2.5} val_bpb:   {0.9979:.6f}")', 0.9979, "lower"),
        ('print("val_acc=%.2f" % 0.91)', 0.91, "higher"),
    ],
)
def test_a_training_scripts_metric_is_found_without_training(repo, line, value, goal):
    repo.write({"train.py": line})
    person = Person()
    spec = initialised(repo, person, "ml")
    assert "Running" not in person.shown
    assert (score(repo, spec), spec.check.goal) == (value, goal)


def test_a_cargo_workspace_is_tested_whole(repo):
    files = {"Cargo.toml": "[package]\n[workspace]\n", "src/lib.rs": "", "core/src/lib.rs": ""}
    assert initialised(repo.write(files), Person(run="time true")).check.test == "cargo test --workspace"


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_frontend_counts_this_builds_gzipped_bundles_only(repo):
    source = "export const answer = 42;\n" * 50
    scripts = {"build": "mkdir dist && cp src/app.js dist/ && cp src/app.js dist/app.js.map"}
    repo.write({"package.json": json.dumps({"scripts": scripts}), "src/app.js": source})
    spec = initialised(repo, kind="frontend")
    repo.write({"dist/stale.js": os.urandom(2000).hex()})
    assert score(repo, spec) == pytest.approx(len(gzip.compress(source.encode())), abs=5)


def test_ci_is_guarded_against_running_fewer_tests(repo):
    repo.write({"pytest.ini": "", "a.py": "", "test_a.py": "def test_a(): pass\ndef test_b(): pass\n"})
    spec = initialised(repo, kind="ci")
    assert spec.change.scope == ("pytest.ini",)
    assert score(repo, spec, spec.check.guards[0].extractor) == 2
