"""Putting /autoimprove and its hooks where each coding agent looks for them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autoimprove.clients.chat.generated_files import remove_generated, write_generated
from autoimprove.providers.homes import home
from autoimprove.system.agent_settings import Hook, add_hooks, remove_hooks
from autoimprove.system.resources import bundled

_SKILL = "skills/autoimprove/SKILL.md"
_ABOUT = "Improve a number by measured experiments"
_START = Hook("SessionStart", "sessionstart")


@dataclass(frozen=True)
class Host:
    """A coding agent."""

    # What the user types, and what else they need to know.
    advice: str
    settings: str | None = None
    hooks: tuple[Hook, ...] = ()


HOSTS = {
    "claude": Host(
        "In Claude Code, type /autoimprove.",
        "settings.json",
        (
            Hook("Stop", "stop"),
            _START,
            Hook("PreCompact", "precompact"),
            Hook("PreToolUse", "pre-tool", "Read|Grep|Bash"),
        ),
    ),
    "codex": Host(
        "In Codex, trust the new hooks under /hooks, then type $autoimprove. "
        "Let it run autoimprove outside its sandbox.",
        "hooks.json",
        (Hook("Stop", "stop"), _START, Hook("PreToolUse", "pre-tool", "Bash")),
    ),
    "gemini": Host(
        "In Gemini CLI, trust this folder, then type /autoimprove.",
        "settings.json",
        (Hook("AfterAgent", "stop"), _START, Hook("BeforeTool", "pre-tool", "read_file|run_shell_command")),
    ),
    "opencode": Host("In opencode, type /autoimprove. It has no stop hook, so say `go on` if it pauses."),
}


def install(agent: str, project: Path | None) -> dict[Path, str]:
    """What happened to each file. With no project, it is for every project of this user."""
    done = {}
    # The settings come first: they alone can be refused, and then nothing is half installed.
    if settings := settings_file(agent, project):
        change = "updated" if settings.exists() else "written"
        done[settings] = change if add_hooks(settings, HOSTS[agent].hooks) else "unchanged"
    for path, text in _files(agent, project).items():
        done[path] = write_generated(path, text)
    return done


def uninstall(agent: str, project: Path | None) -> dict[Path, str]:
    done = {}
    if (settings := settings_file(agent, project)) and remove_hooks(settings, HOSTS[agent].hooks):
        done[settings] = "updated" if settings.exists() else "removed"
    for path in filter(Path.exists, _files(agent, project)):
        done[path] = remove_generated(path)
    for path in done:
        with suppress(OSError):  # Each folder goes only if that left it empty.
            for folder in path.parents[:3]:
                if folder in (project, Path.home(), home(agent).parent):
                    break
                folder.rmdir()
    return done


def settings_file(agent: str, project: Path | None) -> Path | None:
    name = HOSTS[agent].settings
    return _folder(agent, project) / name if name else None


def _folder(agent: str, project: Path | None) -> Path:
    return project / f".{agent}" if project else home(agent)


def _files(agent: str, project: Path | None) -> dict[Path, str]:
    folder = _folder(agent, project)
    skill = bundled("protocols/skill/autoimprove/SKILL.md").read_text(encoding="utf-8")
    body = skill.split("---\n", 2)[2].lstrip()
    files = {((project or Path.home()) / ".agents" if agent == "codex" else folder) / _SKILL: skill}
    # These two find a skill by its description, and need a file of their own for the slash command.
    if agent == "gemini":
        prompt = f"{body}\nArguments: {{{{args}}}}\n"
        files[folder / "commands/autoimprove.toml"] = f"description = '{_ABOUT}'\nprompt = '''\n{prompt}'''\n"
    if agent == "opencode":
        command = f"---\ndescription: {_ABOUT}\n---\n\n{body}\nArguments: $ARGUMENTS\n"
        files[folder / "commands/autoimprove.md"] = command
    return files
