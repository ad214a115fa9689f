"""Installing the skill and its hooks loses nothing, and can be repeated and undone."""

import json
import subprocess
import tomllib

import pytest

import autoimprove
from autoimprove.clients.chat.install import HOSTS, install, uninstall
from autoimprove.system.resources import bundled
from tests.support import scripted

THEIRS = {
    "model": "é",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done && autoimprove hook stop"}]}]},
    "env": {"A": "1"},
}


@pytest.mark.parametrize("agent", HOSTS)
@pytest.mark.parametrize("for_user", [False, True])
def test_install_twice_then_uninstall_leaves_nothing(agent, for_user, tmp_path, isolated):
    project, top = (None, isolated) if for_user else (tmp_path, tmp_path)
    done = install(agent, project)
    assert all(path.is_relative_to(top) for path in done)
    assert any("name: autoimprove" in path.read_text() for path in done if path.name == "SKILL.md")
    assert set(install(agent, project).values()) == {"unchanged"}
    assert set(uninstall(agent, project).values()) == {"removed"}
    assert [path.name for path in top.rglob("*") if path.name != ".config"] == []


def test_settings_keep_their_content_form_mode_and_symlink(repo, tmp_path):
    real, text = tmp_path / "dotfile.json", json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    real.write_text(text)
    real.chmod(0o600)
    (repo.path / ".claude").mkdir()
    (repo.path / ".claude/settings.json").symlink_to(real)
    repo.cli("install", "claude")
    merged = json.loads(real.read_text())
    assert merged["hooks"]["Stop"][:-1] == THEIRS["hooks"]["Stop"] and "SessionStart" in merged["hooks"]
    repo.cli("install", "claude", "--uninstall")
    assert (real.read_text(), real.stat().st_mode & 0o777) == (text, 0o600)


@pytest.mark.parametrize("text", ['{"a": 1, // why\n}', "[]", '{"hooks": {"AfterAgent": {}}}'])
def test_settings_that_cannot_be_merged_are_refused_untouched(repo, text):
    repo.write({".gemini/settings.json": text})
    assert "left as it is" in repo.cli("install", "gemini", code=2).stderr
    assert [path.read_text() for path in (repo.path / ".gemini").iterdir()] == [text]


@pytest.mark.parametrize("command", [("install", "gemini"), ("loop", "post-edit-test-guard", "--yes")])
def test_settings_with_comments_are_edited_by_hand_as_the_remedy_says(repo, command):
    scripted.project(repo, [], stop="rounds: 1")
    theirs = '{\n  // "command": "autoimprove hook stop"\n  "url": "http://localhost"\n}\n'
    repo.write({".gemini/settings.json": theirs})
    entries = repo.json(*command, code=2)["remedy"].partition("\n\n")[2]
    assert len(json.loads(f"{{{entries}}}")["hooks"]) == (3 if command[0] == "install" else 1)

    pasted = theirs.replace("{", f"{{\n{entries},", 1)
    repo.write({".gemini/settings.json": pasted}).cli(*command)
    assert "by hand" in repo.cli(*command, "--uninstall", code=2).stderr
    assert repo.read(".gemini/settings.json") == pasted
    repo.write({".gemini/settings.json": theirs}).cli(*command, "--uninstall")
    assert [path.read_text() for path in (repo.path / ".gemini").iterdir()] == [theirs]


def test_an_edited_skill_is_neither_replaced_nor_removed(tmp_path):
    install("claude", tmp_path)
    skill = tmp_path / ".claude/skills/autoimprove/SKILL.md"
    skill.write_text(edited := skill.read_text().replace("## Rules", "## My rules"))
    assert install("claude", tmp_path)[skill] == uninstall("claude", tmp_path)[skill] == "left alone"
    assert skill.read_text() == edited


def test_geminis_command_is_valid_toml(tmp_path):
    install("gemini", tmp_path)
    prompt = tomllib.loads((tmp_path / ".gemini/commands/autoimprove.toml").read_text())["prompt"]
    assert "autoimprove next" in prompt and "{{args}}" in prompt


def test_a_hook_is_silent_where_autoimprove_is_not_installed():
    command = HOSTS["claude"].hooks[0].entry()["hooks"][0]["command"]
    done = subprocess.run(["/bin/sh", "-c", command], env={"PATH": "/nowhere"}, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_plugin_matches_what_install_writes(tmp_path):
    manifest = json.loads(bundled(".claude-plugin/plugin.json").read_text())
    install("claude", tmp_path)
    installed = json.loads((tmp_path / ".claude/settings.json").read_text())
    assert json.loads(bundled(manifest["hooks"]).read_text()) == installed
    assert (bundled(manifest["skills"]) / "autoimprove/SKILL.md").is_file()
    assert manifest["version"] == autoimprove.__version__


def test_gemini_is_installed_where_its_variable_moves_its_home(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    assert all(path.is_relative_to(tmp_path / ".gemini") for path in install("gemini", None))
    uninstall("gemini", None)
    assert list(tmp_path.iterdir()) == []
