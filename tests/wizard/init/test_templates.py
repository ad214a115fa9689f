"""Each template's command and extractor, on the real tool or on output recorded from it."""

import gzip
import json
import os
import shutil
from statistics import geometric_mean

import pytest

from autoimprove.spec.extract import extract
from autoimprove.spec.guards import guard_holds
from autoimprove.wizard.init.kinds import KINDS
from tests.wizard.init.support import Person, initialised, recorded, shell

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


@pytest.mark.parametrize(("kind", "word"), [("k8s", "real cluster"), ("sql", "database")])
def test_outside_state_is_announced_and_takes_one_worker(repo, kind, word):
    person = Person()
    initialised(repo, person, kind)
    assert word in person.shown
    assert word in repo.read("improve.md")
    assert "\nparallel: 1\n" in repo.read("improve.md")


def test_one_go_benchmark_is_read_directly(repo, stand_in):
    stand_in(
        "go",
        "\n".join(
            line for line in recorded("go-bench.txt").split("\n") if "allocs" not in line or "Repeat" in line
        ),
    )
    repo.write({"go.mod": "", "a.go": "", "a_test.go": GO_BENCHMARK})
    spec = initialised(repo)
    assert score(repo, spec) == 2386
    assert spec.change.exclude == ()


def test_several_go_benchmarks_all_count_and_a_failure_shows(repo, stand_in):
    stand_in("go", recorded("go-bench.txt"))
    repo.write({"go.mod": "", "a/a.go": "", "a/a_test.go": GO_BENCHMARK * 2})
    spec = initialised(repo)
    assert score(repo, spec) == pytest.approx(geometric_mean([2386, 0.3574, 129.7, 103.7]), rel=1e-5)
    assert spec.change.exclude == ("**/*_test.go",)
    stand_in("go", recorded("go-bench.txt"), 'cat "$0.out"; exit 1')
    assert shell(repo, spec.check.run).returncode == 1


def test_cargo_bench_with_a_thousands_separator(repo, stand_in):
    stand_in("cargo", recorded("cargo-libtest.txt"))
    repo.write({"Cargo.toml": "", "src/lib.rs": "", "benches/a.rs": "#[bench] fn a() {}"})
    assert score(repo, initialised(repo)) == pytest.approx(7016.9)


def test_criterion_is_asked_for_that_same_format(repo):
    repo.write({"Cargo.toml": "", "src/lib.rs": "", "benches/speed.rs": "criterion_main!(all);"})
    assert "cargo bench --bench speed -- --output-format bencher" in initialised(repo).check.run


def test_pytest_benchmark(repo):
    repo.write({"a.py": "", "tests/test_a.py": "def test_a(benchmark): pass"})
    spec, report = initialised(repo), recorded("pytest-benchmark.json")
    medians = [each["stats"]["median"] for each in json.loads(report)["benchmarks"]]
    assert extract(spec.check.score, report).value == pytest.approx(geometric_mean(medians))
    assert spec.check.test.endswith("--benchmark-disable")


def test_hyperfine_is_read_in_seconds_whatever_unit_it_would_print(repo):
    spec = initialised(repo, Person(run="hyperfine --warmup 1 'sort big | uniq'"))
    assert "--export-json /dev/stdout --warmup 1 'sort big | uniq'" in spec.check.run
    assert extract(spec.check.score, recorded("hyperfine.json")).value == 0.02149273886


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


def test_docker_reads_the_built_images_size_and_fails_with_the_build(repo, stand_in):
    script = '[ "$1" = build ] && exec cat "$0.out"; [ -n "$5" ] && echo "${4/\\{\\{.Size\\}\\}/7812345}"'
    stand_in("docker", "sha256:abc", script)
    spec = initialised(repo.write({"Dockerfile": "FROM scratch"}))
    assert score(repo, spec) == 7812345
    stand_in("docker", "", script)
    assert shell(repo, spec.check.run).returncode != 0


def test_k8s_adds_up_requests_and_never_uses_the_current_context(repo, stand_in):
    stand_in("kubectl", recorded("kubectl-deployment.json"))
    spec = initialised(repo.write({"deploy/web.yaml": "kind: Deployment\n"}))
    assert score(repo, spec, TEST_CONTEXT="trial") == 3 * (250 + 500)
    for command in (spec.check.run, spec.check.test):
        done = shell(repo, command)
        assert done.returncode and "TEST_CONTEXT" in done.stderr


def test_k8s_counts_limits_and_sidecars_and_guards_against_a_deleted_request(repo):
    """From kubectl 1.34 and a real API server. One container has only a limit, and one has nothing."""
    check = initialised(repo.write({"deploy/web.yaml": "kind: Deployment\n"})).check
    applied = recorded("kubectl-list.json")
    assert extract(check.score, applied).value == 2 * (250 + 1000 + 0 + 50) + 500
    (guard,) = check.guards
    before = extract(guard.extractor, applied).value
    assert before == 1 and guard_holds(guard, before, before)
    for cheat in ('"memory": "500m"', '"cpu": "0"'):
        after = extract(guard.extractor, applied.replace('"cpu": "500m"', cheat)).value
        assert not guard_holds(guard, after, before)


@pytest.mark.parametrize(("stuck", "code"), [("none", 0), ("Deployment/web", 1), ("StatefulSet/db", 1)])
def test_k8s_waits_for_each_workloads_rollout_in_its_own_namespace(repo, stand_in, stuck, code):
    listing = "Deployment    web   shop\nService       web   shop\nStatefulSet   db    default\n"
    script = f'case $3 in get) cat "$0.out";; rollout) echo "$6 $7"; [ "$7" != {stuck} ];; esac'
    stand_in("kubectl", listing, script)
    spec = initialised(repo.write({"deploy/web.yaml": "kind: Deployment\n"}))
    done = shell(repo, spec.check.test, TEST_CONTEXT="trial")
    assert done.returncode == code
    assert code or done.stdout == "shop Deployment/web\ndefault StatefulSet/db\n"


def test_postgres_is_read_only_whatever_options_the_url_has(repo, stand_in):
    stand_in("psql", script='printf "%s\\n" "$@" >&2')
    spec = initialised(repo.write({"report.sql": "select 1"}))
    arguments = shell(repo, spec.check.run, TEST_DATABASE_URL="postgresql:///copy").stderr
    assert "\n-1\n-c\nSET TRANSACTION READ ONLY\n-f\nreport.sql\n-d\npostgresql:///copy\n" in arguments


def test_a_cargo_workspace_is_tested_whole(repo):
    files = {"Cargo.toml": "[package]\n[workspace]\n", "src/lib.rs": "", "core/src/lib.rs": ""}
    assert initialised(repo.write(files), Person(run="time true")).check.test == "cargo test --workspace"


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs sqlite3")
def test_sql_is_guarded_by_a_checksum_of_its_rows(repo):
    repo.write(
        {
            "data.sql": "insert into t values (1), (2), (3); -- no final newline",
            "schema.sql": "create table t (x); -- no final newline",
            "report.sql": "select x from t where x > 1",
        }
    )
    spec = initialised(repo)
    assert spec.change.scope == ("report.sql",)

    def checksum(query):
        return score(repo.write({"report.sql": query}), spec, spec.check.guards[0].extractor)

    before = checksum("select x from t where x > 1")
    assert checksum("select x from t where x >= 2") == before
    assert checksum("select x from t where x > 2") != before
    assert checksum("select null") != checksum("select ''")
    assert shell(repo.write({"report.sql": "select nope"}), spec.check.run).returncode != 0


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
