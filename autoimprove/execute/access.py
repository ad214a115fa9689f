"""What each kind of command may reach. `access_for` is the whole policy, and an Executor enforces it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from autoimprove.execute import tool_caches
from autoimprove.spec.grants import Grant
from autoimprove.system import credentials, layer_store, sockets
from autoimprove.system.checkout_config import CheckoutConfig, Origin
from autoimprove.system.files import is_real, is_within
from autoimprove.system.project import Project
from autoimprove.system.secrets import secret_variables

# A `sample` is one execution of `run` or `holdout`. A `tool` is a command that an agent chose.
Role = Literal["setup", "build", "check", "sample", "agent", "tool"]


@dataclass(frozen=True)
class Login:
    """What one agent's program needs of the user's machine."""

    # Patterns for the variables that it gets although they hold keys.
    variables: tuple[str, ...] = ()
    # Its login and settings, which it really writes. A refreshed token must reach the disk.
    write: tuple[Path, ...] = ()
    # Hidden paths that it sees, such as a cloud's credentials. What it writes there is thrown away.
    read: tuple[Path, ...] = ()
    # It must see that root's files are root's, which a user namespace conceals from other users.
    real_owners: bool = False


_MODEL_VENDORS = (
    "ANTHROPIC", "CLAUDE", "OPENAI", "AZURE_OPENAI", "AZURE_API", "CODEX", "GEMINI", "GOOGLE_API", "OPENROUTER",
    "GOOGLE_GENERATIVE_AI", "OPENCODE", "MISTRAL", "CODESTRAL", "DEEPSEEK", "GROQ", "XAI", "TOGETHER",
    "TOGETHERAI", "FIREWORKS", "CEREBRAS", "COHERE", "PERPLEXITY", "MOONSHOT", "KIMI", "DASHSCOPE", "QWEN",
    "ZAI", "ZHIPU", "MINIMAX", "DEEPINFRA", "SAMBANOVA", "OLLAMA", "LITELLM", "LLM", "AIDER", "CURSOR",
    "COPILOT", "AMP", "AI_GATEWAY",
)  # fmt: skip
# For a program of which nothing is known.
ANY_MODEL = Login(variables=(*(f"{vendor}_*" for vendor in _MODEL_VENDORS), "AWS_BEARER_TOKEN_BEDROCK"))
_REGISTRY_VARIABLES = (
    "NPM_*", "npm_config_*", "NODE_AUTH_TOKEN", "YARN_*", "BUN_*", "COREPACK_*", "PIP_*", "UV_INDEX*",
    "UV_*_INDEX*", "POETRY_HTTP_BASIC_*", "CONDA_*", "CARGO_REGISTR*", "GOPROXY", "GOAUTH", "BUNDLE_*",
    "COMPOSER_AUTH", "MAVEN_*", "ORG_GRADLE_PROJECT_*", "NUGET_*", "ARTIFACTORY_*", "CODEARTIFACT_*",
)  # fmt: skip
# A proxy's address may hold a password, and there is no network without it.
_PROXY_VARIABLES = ("*_PROXY", "*_proxy")

# `layer`: writes succeed, but land in a layer. `read`: nothing can be written. `hide`: it is empty, or refused.
Rule = Literal["layer", "write", "read", "hide"]


@dataclass(frozen=True)
class Access:
    """A path goes by the rule of the nearest folder around it, and with none can only be read. All paths are real."""

    rules: dict[Path, Rule]
    network: bool
    # The variables that are taken out of the environment.
    withheld: frozenset[str] = frozenset()
    # By where it appears: a folder of the workspace that is shown in place of the user's.
    mirrors: tuple[tuple[Path, Path], ...] = ()

    def paths(self, *rules: Rule) -> list[Path]:
        """Those with one of these rules, each before the paths within it."""
        return sorted(path for path, rule in self.rules.items() if rule in rules)

    def rule_around(self, path: Path) -> Rule:
        return next((self.rules[folder] for folder in path.parents if folder in self.rules), "read")


@dataclass(frozen=True)
class Site:
    """A checkout, as far as access goes."""

    project: Project
    config: CheckoutConfig
    root: Path
    # What it may write besides `root`, and what within that it may not.
    writable: Sequence[Path] = ()
    shielded: Sequence[Path] = ()
    # What within `root` takes no lasting write.
    layered: Sequence[Path] = ()
    sees_holdout: bool = False


def access_for(role: Role, site: Site, login: Login = ANY_MODEL) -> Access:
    if site.config.sandbox == "off":
        return Access({Path("/"): "write"}, network=True)
    config, origin = site.config, site.config.origin(site.project)
    grants = config.agent_grants if role == "agent" else config.allow
    login = login if role == "agent" else Login()
    links = _real(origin.work_tree / link for link in config.links)
    own = _real([site.root, *site.writable])

    # No grant opens the user's checkout or the run's state, but for a path that is linked.
    written = _real([*origin.paths(grants, "write"), *login.write])
    written = [path for path in written if is_within(path, links) or not is_within(path, origin.guarded)]

    listening = {path for path in sockets.listening() if not is_within(path, [site.root])}
    # The folder under /run has the sockets of the user's desktop, keyring and agents, which come and go.
    private = listening | credentials.stores() | set(_real([Path(f"/run/user/{os.getuid()}")]))
    private |= set() if role == "setup" else credentials.registry_logins()
    # To link a file of credentials is to hand it to the checks.
    private |= {path for path in origin.credentials if role == "agent" or not is_within(path, links)}
    opened = _real([*origin.paths(grants, "read"), *login.read, *login.write])
    hidden = [path for path in private if not is_within(path, opened) and path not in (*own, *written)]
    # These need a mount of their own: no connection gets through a layer, and a hidden folder is empty.
    shown = [path for path in opened if is_within(path, hidden) or sockets.is_socket(path)]
    shown += [path for path in listening if is_within(path, opened)]

    # The run's state holds the holdout's output, and what a check prints can reach the agent.
    closed = [layer_store.all_stores(), *([] if role in ("agent", "setup") else [origin.state])]
    closed += [] if site.sees_holdout else origin.holdout

    # For the same path, a later rule overrides an earlier one.
    rules: dict[Path, Rule] = {}
    rules |= {path: "layer" for path in _usual_places_to_write() if not is_within(path, written)}
    rules |= dict.fromkeys([*origin.guarded, *shown], "read")
    rules |= dict.fromkeys(_linked_folders(links, written, [*own, *hidden], origin), "layer")
    rules |= dict.fromkeys([*written, *own], "write")
    rules |= dict.fromkeys(filter(is_real, site.shielded), "read")
    rules |= dict.fromkeys(filter(is_real, site.layered), "layer")
    rules |= dict.fromkeys(hidden, "hide")
    rules = {path: rule for path, rule in rules.items() if path in own or not is_within(path, closed)}
    rules |= dict.fromkeys(closed, "hide")

    network = role in ("agent", "setup") or Grant("network") in grants
    mirrors = [
        (origin.work_tree / path, site.root / path) for path in config.mirrors if is_real(site.root / path)
    ]
    return Access(rules, network, _withheld_variables(role, grants, login), tuple(mirrors))


def _withheld_variables(role: Role, grants: Iterable[Grant], login: Login) -> frozenset[str]:
    handed = [*login.variables, *(grant.target for grant in grants if grant.kind == "env")]
    handed += _REGISTRY_VARIABLES if role == "setup" else ()
    handed += _PROXY_VARIABLES if role in ("agent", "setup") else ()
    return frozenset(
        name for name in secret_variables() if not any(fnmatchcase(name, each) for each in handed)
    )


def _linked_folders(links: list[Path], written: list[Path], ruled: list[Path], origin: Origin) -> list[Path]:
    """The folders that links lead into, less those that take lasting writes or lie in one that is `ruled`."""
    # A `write` of some folder around the checkout does not name the links in it.
    named = [path for path in written if is_within(path, links)]
    folders = set()
    for path in links:
        if not is_within(path, [*ruled, *(named if is_within(path, origin.guarded) else written)]):
            # A linked file may need others beside it, as a database needs its journal.
            folders.add(path if path.is_dir() else path.parent)
    return [folder for folder in folders if folders.isdisjoint(folder.parents) and folder != folder.parent]


def _usual_places_to_write() -> list[Path]:
    """Where everyday tools put a lock, a log or a cache."""
    usual = _real(map(Path, (os.path.expanduser("~"), "/tmp", "/var/tmp", "/dev/shm")))
    named = [path for path in tool_caches.named_folders() if not is_within(path, usual)]
    return [path for path in (*usual, *named) if path != path.parent and os.access(path, os.W_OK)]


def _real(paths: Iterable[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in paths if os.path.exists(path)]
