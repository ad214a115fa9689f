"""The files and folders in which people keep their credentials."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from autoimprove.system import secrets
from autoimprove.system.store import FOLDER

# In these tables, a path starts from the home folder, or from the variable that it names.
_STORES = (
    ".ssh", ".gnupg", ".password-store", "$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "$GNUPGHOME",
    ".git-credentials", "$XDG_CONFIG_HOME/git/credentials", ".pgpass", "$PGPASSFILE", ".mylogin.cnf", ".aws",
    "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", ".azure", "$AZURE_CONFIG_DIR",
    "$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", ".boto", ".s3cfg",
    ".kube", "$KUBECONFIG", ".oci", ".fly", ".vault-token", ".terraform.d/credentials.tfrc.json",
    ".pulumi/credentials.json", ".databrickscfg", ".modal.toml", ".kaggle", ".ray/auth_token", ".pypirc",
    "$XDG_CONFIG_HOME/gh", "$XDG_CONFIG_HOME/hub", "$XDG_CONFIG_HOME/glab-cli", "$XDG_CONFIG_HOME/doctl",
    "$XDG_CONFIG_HOME/rclone", "$XDG_CONFIG_HOME/op", "$XDG_CONFIG_HOME/sops", "$GH_CONFIG_DIR",
    "$XDG_CACHE_HOME/huggingface/token", "$XDG_CACHE_HOME/huggingface/stored_tokens", "$HF_HOME/token",
    "$HF_HOME/stored_tokens", ".huggingface/token", ".env", ".secrets", ".bash_history", ".zsh_history",
    "$XDG_DATA_HOME/fish/fish_history", ".python_history", ".psql_history", ".mozilla",
    "$XDG_CONFIG_HOME/google-chrome", "$XDG_CONFIG_HOME/chromium", "$XDG_CONFIG_HOME/BraveSoftware",
    "Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome",
)  # fmt: skip
_AGENT_LOGINS = (
    ".claude", ".claude.json", "$CLAUDE_CONFIG_DIR", ".codex", "$CODEX_HOME", ".gemini",
    "$GEMINI_CLI_HOME/.gemini", "$XDG_DATA_HOME/opencode", "$ANTHROPIC_CONFIG_DIR", ".qwen", ".kimi",
    ".copilot", ".cursor", "$XDG_CONFIG_HOME/opencode", "$XDG_CONFIG_HOME/anthropic", "$XDG_CONFIG_HOME/cursor",
    "$XDG_CONFIG_HOME/github-copilot",
)  # fmt: skip
# These hold settings that tools need, so they count only while there is a secret in them.
_SETTINGS = (
    ".gitconfig", "$XDG_CONFIG_HOME/git/config", ".my.cnf", ".pg_service.conf", ".Renviron", ".aider.conf.yml",
    ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile",
    "$XDG_CONFIG_HOME/fish/config.fish",
)  # fmt: skip
_REGISTRY_SETTINGS = (
    ".netrc", "$NETRC", ".npmrc", "$NPM_CONFIG_USERCONFIG", ".yarnrc.yml", ".bunfig.toml", ".condarc",
    ".pip/pip.conf", "$XDG_CONFIG_HOME/pip/pip.conf", "$XDG_CONFIG_HOME/uv/uv.toml",
    "$XDG_CONFIG_HOME/pypoetry/auth.toml", "$XDG_DATA_HOME/uv/credentials/credentials.toml",
    "$CARGO_HOME/credentials.toml", "$CARGO_HOME/credentials", ".m2/settings.xml", ".gradle/gradle.properties",
    ".gem/credentials", ".bundle/config", ".nuget/NuGet/NuGet.Config", ".composer/auth.json",
    "$XDG_CONFIG_HOME/composer/auth.json", "$DOCKER_CONFIG/config.json",
)  # fmt: skip
_USUAL_FOLDERS = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_CACHE_HOME": ".cache",
    "CARGO_HOME": ".cargo",
    "DOCKER_CONFIG": ".docker",
    "GOPATH": "go",
    "GRADLE_USER_HOME": ".gradle",
}
# Within a project, files of these names count if there is a secret in them.
_PROJECT_FILES = (
    ".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".npmrc", ".netrc", ".pgpass", ".pypirc", "*.tfvars",
    "*.pem", "*.key", "id_rsa", "id_ecdsa", "id_ed25519", "*secret*", "*credential*", "*service?account*.json",
    "auth.json", "token.json", "local_settings.py", "*.local.json", "*.local.y*ml", "*.local.toml",
)  # fmt: skip
_PROJECT_FILE = re.compile("|".join(map(fnmatch.translate, _PROJECT_FILES)), re.I)
_LARGEST_BYTES = 2**18
_MOST_IN_A_FOLDER, _MOST_LOOKED_AT = 100, 2000
# A key in one of these is a dependency's example, or a copy.
_NOT_THE_USERS = ("node_modules", "vendor", "__pycache__", FOLDER)
# `NAME=value`, `name: value`, `"name": "value"`, `<name>value<`, and .netrc's `password value`.
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,100})(?:["']?[ \t]*[=:](?!//)[ \t]*|>|(?<=password)[ \t]+)"""
    r"""(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'<{\[]+))"""
)
_TOKEN_LIKE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d_+=]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")


def in_home(places: Iterable[str]) -> Iterator[str]:
    """Where the entries of such a table are for this user. They need not exist."""
    home = os.path.expanduser("~")
    for place in places:
        if not place.startswith("$"):
            yield f"{home}/{place}"
            continue
        variable, slash, rest = place[1:].partition("/")
        usual = [f"{home}/{_USUAL_FOLDERS[variable]}"] if variable in _USUAL_FOLDERS else []
        for folder in (*usual, *os.environ.get(variable, "").split(os.pathsep)):
            if folder.startswith("/"):
                yield folder + slash + rest


def stores() -> set[Path]:
    """The user's credential stores, less the package registries' logins."""
    always = {
        Path(path).resolve() for path in in_home((*_STORES, *_AGENT_LOGINS)) if os.access(path, os.F_OK)
    }
    # A variable may put an agent's settings straight into the home folder.
    home = Path.home().resolve()
    return {path for path in always if not home.is_relative_to(path)} | _with_secrets(_SETTINGS)


def registry_logins() -> set[Path]:
    return _with_secrets(_REGISTRY_SETTINGS)


def is_credential_file(path: Path) -> bool:
    """For a file or folder of a project that git does not track."""
    if not _PROJECT_FILE.match(path.name):
        return False
    return any(map(secrets_in, _files_at(path)))


def among(untracked: Iterable[Path]) -> Iterator[Path]:
    """The untracked files and folders that hold credentials, and such files near the top of other folders."""
    for top in untracked:
        if is_credential_file(top):
            yield top
        elif top.name not in _NOT_THE_USERS:
            inside = islice(chain(top.glob("*"), top.glob("*/*")), _MOST_LOOKED_AT)
            yield from (path for path in inside if _PROJECT_FILE.match(path.name) and secrets_in(path))


def learn_from(paths: Iterable[Path]) -> None:
    """Have the secrets in these files, or directly in these folders, redacted from now on."""
    for path in paths:
        for file in _files_at(path):
            secrets.learn(secrets_in(file))


def secrets_in(file: str | Path) -> dict[str, str]:
    try:
        details = os.stat(file)
        small = os.path.isfile(file) and details.st_size <= _LARGEST_BYTES
        return _read_secrets(Path(file), details.st_ctime_ns) if small else {}
    except OSError:
        return {}


@lru_cache(maxsize=1024)
def _read_secrets(file: Path, _changed_at: int) -> dict[str, str]:
    text = file.read_text(encoding="utf-8", errors="replace")
    # Such a file is there to hold secrets, so a value that looks like one needs no telling name.
    is_dotenv = ".env" in file.name
    found = []
    for name, *forms in _ASSIGNMENT.findall(text):
        value = "".join(forms)
        # A reference to a variable, a file or a function holds no secret itself.
        if not (value.startswith(("$", "`", "~")) or re.match(r"[\w.]+\(", forms[-1])):
            secret = secrets.secret_in(re.sub(r"[.-]", "_", name), value)
            found.append((name, secret or (value if is_dotenv and _TOKEN_LIKE.fullmatch(value) else "")))
    lines = text.splitlines()
    found += [(file.name, secrets.secret_within(line)) for line in lines if not line.startswith("-----")]
    # A private key's lines, or a file that is one token.
    if "PRIVATE KEY-----" in text or len(text.split()) == 1:
        found += [(file.name, line.strip()) for line in lines if re.fullmatch(r"[\w+/-]{20,}=*\s*", line)]
    named: dict[str, str] = {}
    for name, secret in found:
        if secret and secret not in named.values():
            named[f"{name} {len(named) + 1}" if name in named else name] = secret
    return named


def _with_secrets(places: Iterable[str]) -> set[Path]:
    return {Path(path).resolve() for path in in_home(places) if os.access(path, os.R_OK) and secrets_in(path)}


def _files_at(path: Path) -> list[Path]:
    try:
        return sorted(path.iterdir())[:_MOST_IN_A_FOLDER]
    except OSError:
        return [path]
