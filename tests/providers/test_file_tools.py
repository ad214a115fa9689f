import pytest

from autoimprove.providers.file_tools import FileTools
from autoimprove.providers.project_files import ProjectFiles
from tests.providers.workspace import PlainWorkspace


@pytest.fixture
def call(repo, tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    repo.write({"src/b.py": "y = 1\ny = 1\n"})
    (repo.path / "src/out").symlink_to(tmp_path)
    (repo.path / "src/private.txt").symlink_to(tmp_path / "private.txt")
    (repo.path / "src/bench.py").symlink_to("../bench.py")
    (repo.path / "src/up").symlink_to("..")
    (repo.path / "src/dangling").symlink_to(tmp_path / "new.txt")
    tools = FileTools(ProjectFiles(PlainWorkspace(repo)))
    return lambda name, raw=None, **arguments: tools.call(name, arguments if raw is None else raw)


def test_each_tool_does_its_job(call, repo):
    assert call("create_file", path="src/new/c.py", content="z = 1\n") == ("Wrote src/new/c.py.", False)
    assert not call("edit_file", path=str(repo.path / "a.py"), old_text="5", new_text="4")[1]
    assert not call("delete_file", path="./src/b.py")[1]
    assert call("read_file", path="a.py") == ("x = 4\n", False)
    assert call("search", pattern=r"z =|x = \d") == ("a.py:1: x = 4\nsrc/new/c.py:1: z = 1", False)
    listed = call("list_files")[0].split()
    assert "src/new/c.py" in listed and "src/b.py" not in listed and ".git/HEAD" not in listed


def test_writes_stay_inside_the_scope(call, repo, tmp_path):
    read_only = ("bench.py", "src/../bench.py", "src/bench.py", "src/up/bench.py")
    outside = ("../private.txt", "src/private.txt", "src/out/private.txt", "src/dangling")
    for path in (*read_only, *outside, ".git/config", "src/.git/config", "src/", "", "src/\0"):
        assert call("create_file", path=path, content="changed")[1], path
        assert call("edit_file", path=path, old_text="pri", new_text="changed")[1], path
        assert call("delete_file", path=path)[1], path
    assert repo.git("status", "--porcelain") == ""
    assert (tmp_path / "private.txt").read_text() == "private words" and not (tmp_path / "new.txt").exists()


def test_reads_stay_inside_the_project(call, tmp_path):
    for path in ("../private.txt", "src/private.txt", "src/out/private.txt", str(tmp_path), ".git/HEAD"):
        assert call("read_file", path=path)[1] and call("list_files", path=path)[1]
    assert call("search", pattern="private words") == ("No matches.", False)


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("bash", {}, "no tool called"),
        ("read_file", '{"path": "a.py"', "not valid JSON"),
        ("read_file", "[]", "JSON object"),
        ("read_file", {"path": 3}, "not of type 'string'"),
        ("edit_file", {"path": "a.py", "old_text": "5"}, "'new_text' is a required"),
        ("edit_file", {"path": "src/b.py", "old_text": "y = 1", "new_text": ""}, "more than once"),
        ("create_file", {"path": "a.py", "content": "\ud800"}, "surrogates"),
        ("delete_file", {"path": "src/none.py"}, "No such file"),
        ("search", {"pattern": "("}, "not a valid regular expression"),
    ],
)
def test_a_mistake_is_explained(name, arguments, said, call, repo):
    text, failed = call(name, arguments)
    assert failed and said in text
    assert repo.git("status", "--porcelain") == ""


def test_an_edit_keeps_line_endings_encoding_and_mode(call, repo):
    path = repo.path / "a.py"
    path.write_bytes(b"# caf\xe9\r\nx = 5\r\ny = 5\r\n")
    path.chmod(0o755)
    assert not call("edit_file", path="a.py", old_text="x = 5\ny = 5", new_text="x = 4\ny = 4")[1]
    assert path.read_bytes() == b"# caf\xe9\r\nx = 4\r\ny = 4\r\n"
    assert path.stat().st_mode & 0o777 == 0o755
    assert call("read_file", path="a.py")[0].encode().startswith(b"# caf?")


def test_a_long_file_comes_in_pages_that_join_up(call, repo):
    repo.write({"a.py": "".join(f"line {number}\n" for number in range(1, 9001))})
    *lines, note = call("read_file", path="a.py")[0].split("\n")
    assert f"first_line={len(lines) + 1}" in note
    assert call("read_file", path="a.py", first_line=len(lines) + 1)[0].startswith(f"line {len(lines) + 1}\n")
