import pytest

from autoimprove.system.credentials import is_credential_file, secrets_in
from autoimprove.system.secrets import redact, secret_variables


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("OPENAI_API_KEY", "sk-0123456789abcdef", "[OPENAI_API_KEY]"),
        ("SECRET_WEBHOOK_URL", "https://hooks.example/T0/B0/abcdef", "[SECRET_WEBHOOK_URL]"),
        ("SECRET_URL", "http://intranet.example/abcdef", "[SECRET_URL]"),
        ("SLACK_WEBHOOK", "https://hooks.example/T0/B0/abcdef", "[SLACK_WEBHOOK]"),
        ("UPLOAD_TOKEN_URL", "https://files.example/put?sig=abcdef", "[UPLOAD_TOKEN_URL]"),
        ("SIGNING_KEY_FILE", "-----BEGIN KEY-----\nab/c+d.e=\n-----END KEY-----", "[SIGNING_KEY_FILE]"),
        ("TOKEN_PATH", "ghp_0123456789abcdef", "[TOKEN_PATH]"),
        ("DATABASE_URL", "postgres://app:correct-horse-9@db/shop", "postgres://app:[DATABASE_URL]@db/shop"),
        ("PASTED_TOKEN", "0123456789abcdef\r", "[PASTED_TOKEN]\r"),
        ("PGPASSWORD", "hunter2024", "[PGPASSWORD]"),
        ("DB_PASS", "correct-horse-battery", "[DB_PASS]"),
        ("JDBC", "jdbc:pg://db/shop?password=tiger2024&ssl=1", "jdbc:pg://db/shop?password=[JDBC]&ssl=1"),
        ("GITHUB_SHA", "037cc7c0d1e2f3a4b5c6d7e8f9a0b1c2d3e4f5a6", None),
        ("MODEL", "Qwen/Qwen3-Coder-30B-A3B-Instruct", None),
        ("OAUTH_TOKEN_URL", "https://login.example/oauth/token", None),
        ("SECRET_KEY_FILE", "config/secret.key", None),
        ("AWS_SECRET_NAME", "production-database", None),
        ("GIT_CONFIG_KEY_0", "safe.directory", None),
        ("WEBHOOK_URL", "http://localhost:3000/hook", None),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/shop", None),
        ("OPENAI_API_KEY", "ollama", None),
    ],
)
def test_what_counts_as_a_key(name, value, shown, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # It holds the value too.
    monkeypatch.setenv(name, value)
    assert redact(f"<{value}>") == f"<{shown or value}>"


def test_a_key_that_holds_another_is_hidden_whole(monkeypatch):
    monkeypatch.setenv("A_KEY", "0123456789abcdef")
    monkeypatch.setenv("B_KEY", "0123456789abcdef:fedcba")
    assert redact("0123456789abcdef:fedcba") == "[B_KEY]"


def test_a_short_secret_is_withheld_but_a_setting_with_such_a_name_is_not(monkeypatch):
    secret = {"MYSQL_PWD": "root", "SENTRY_DSN": "x", "npm_config__authToken": "x", "REDIS": "redis://:pw@db"}
    settings = {"MAX_TOKENS": "4096", "TOKENIZERS_PARALLELISM": "false", "USE_AUTH": "1", "KEYBOARD": "us"}
    for name, value in {**secret, **settings, "OLDPWD": "/gone", "PASS_THROUGH": "all"}.items():
        monkeypatch.setenv(name, value)
    assert secret_variables() == sorted(secret)


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        (
            ".env",
            'export API_KEY="two words" # mine\r\nSTRIPE=a1b2c3d4e5f6a7b8c9\r\n',
            {"two words", "a1b2c3d4e5f6a7b8c9"},
        ),
        (".env.local", "\ufeffDATABASE_URL=postgres://app:tiger@db/shop", {"tiger"}),
        (".netrc", "machine host.example login me password tiger", {"tiger"}),
        ("service-account.json", '{"type": "service", "private_key": "tiger"}', {"tiger"}),
        (".env", "MODEL=claude-sonnet-4-5-20250929\nDEBUG=true\nAPI_KEY=${API_KEY}\nTOKEN=\n", set()),
        (".npmrc", "offline=true\nalways-auth=true\n", set()),
        ("secrets.py", "token = read_token()\n", set()),
    ],
)
def test_a_file_counts_as_credentials_only_with_a_secret_in_it(name, text, found, tmp_path):
    (file := tmp_path / name).write_text(text)
    assert set(secrets_in(file).values()) == found and is_credential_file(file) == bool(found)
