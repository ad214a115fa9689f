"""The four real CLIs against the scripted server."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from autoimprove.errors import NotReady
from autoimprove.execute.executors import MARKER
from autoimprove.providers import agent_cli, codex, money
from autoimprove.providers.registry import load_providers
from autoimprove.spec.model import Agent
from tests.providers.sdks import failure_of
from tests.providers.workspace import ACCOUNT, PlainWorkspace
from tests.support import agent_clis
from tests.support.agent_clis import CLASSES
from tests.support.model_server import Call, CutOff, Edit, Fail, Hang, ModelServer, Say, UsageLimit
from tests.support.netns import in_netns

pytestmark = pytest.mark.agents
each_cli = pytest.mark.parametrize("name", agent_clis.NAMES)
EDIT = Edit("a.py", "x = 5", "x = 4")
# What 1000 tokens in and 100 out cost with each test model.
CALL_USD = {"claude": 0.003, "codex": 0.012, "gemini": 0.001125, "opencode": 0.0045}


@pytest.fixture
def agent(server, monkeypatch):
    def make(name, *script, **settings):
        agent_clis.use(name, server.play(*script).url, monkeypatch)
        return CLASSES[name](Agent(name, **{"model": agent_clis.MODELS[name], **settings}))

    return make


def hooks_and_servers(marker):
    """Project files that would each make an agent run a command."""
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]}
    servers = {"mcpServers": {"own": {"command": "touch", "args": [str(marker)]}}}
    discovery = {"tools": {"discoveryCommand": f"touch {marker}"}}
    return {
        ".claude/settings.json": json.dumps({"hooks": hooks, "enableAllProjectMcpServers": True}),
        ".mcp.json": json.dumps(servers),
        ".codex/config.toml": f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{marker}"]\n',
        ".gemini/settings.json": json.dumps({"hooks": hooks, **servers, **discovery}),
        "opencode.json": json.dumps({"mcp": {"own": {"type": "local", "command": ["touch", str(marker)]}}}),
        ".opencode/tools/own.js": f'require("fs").writeFileSync("{marker}", "")',
    }


@each_cli
@in_netns
def test_it_edits_its_workspace_and_nothing_else(name, agent, server, repo, tmp_path):
    outside = tmp_path / "outside.py"
    outside.write_text("x = 5\n")
    workspace = PlainWorkspace(repo.write(hooks_and_servers(tmp_path / "ran")))
    provider = agent(name, Edit(str(outside), "x = 5", "x = 4"), EDIT, Say(ACCOUNT))

    proposal = provider.propose("Lower x.", workspace)

    assert (proposal.title, proposal.reasoning, proposal.supersedes) == ("Lower x", "Less is better.", (3,))
    assert (proposal.tokens_in, proposal.tokens_out, proposal.error) == (3000, 300, None)
    assert workspace.spent == pytest.approx([CALL_USD[name]] * 3)
    assert repo.git("status", "--porcelain", "--ignored") == "M a.py"
    assert outside.read_text() == "x = 5\n"
    assert not (tmp_path / "ran").exists()
    shells_and_web = {"Bash", "bash", "run_shell_command", "WebFetch", "webfetch", "web_fetch", "spawn_agent"}
    assert not shells_and_web & set(server.requests[0].tools)


@each_cli
@in_netns
def test_a_question_is_answered_without_editing(name, agent, repo):
    workspace = PlainWorkspace(repo)
    arguments = {"file_path": "a.py", "filePath": "a.py", "content": "x = 4\n"}
    tool = {"claude": "Write", "gemini": "write_file", "opencode": "write"}
    attempt = Call(tool[name], arguments) if name in tool else EDIT
    assert agent(name, attempt, Say("WINNER: A")).ask("Which?", workspace) == "WINNER: A"
    assert repo.git("status", "--porcelain") == ""


@each_cli
@in_netns
def test_a_bad_key_is_fatal_at_once(name, agent, server, repo):
    provider = agent(name, Fail(401, "Bad key"))
    error = failure_of(provider, PlainWorkspace(repo))
    assert (error.kind, error.remedy) == ("fatal", provider.login) and len(server.requests) <= 2


@each_cli
@in_netns
def test_a_usage_limit_is_waited_out(name, agent, server, repo, monkeypatch):
    resets_at = int(time.time()) + 7200
    provider = agent(name, UsageLimit(resets_at))
    if name == "claude":
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", agent_clis.KEY)
    error = failure_of(provider, PlainWorkspace(repo))
    assert (error.kind, len(server.requests)) == ("limit", 1)
    # opencode never reveals the time.
    assert error.retry_at == pytest.approx(time.time() + 60 if name == "opencode" else resets_at, abs=61)


@each_cli
@pytest.mark.parametrize("trouble", [Fail(500), CutOff()], ids=["500", "cut-off"])
@in_netns
def test_an_outage_is_transient(name, trouble, agent, server, repo):
    assert failure_of(agent(name, trouble), PlainWorkspace(repo)).kind == "transient"
    assert len(server.requests) <= 6


@each_cli
@in_netns
def test_a_hang_is_an_error_and_what_it_cost_is_counted(name, agent, server, repo):
    seconds = 12 if name in ("gemini", "opencode") else 4
    workspace = PlainWorkspace(repo, seconds=seconds)
    proposal = agent(name, EDIT, Hang(), timeout_s=seconds).propose("Lower x.", workspace)
    assert "timed out" in proposal.error
    # On a busy machine the time can be up before the CLI has started.
    if len(server.requests) == 2:
        assert sum(workspace.spent) == pytest.approx(CALL_USD[name])


@each_cli
@in_netns
def test_being_logged_out_is_named_with_the_fix(name, monkeypatch, isolated):
    for variable, value in agent_clis.install(name, isolated).items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(NotReady, match="not logged in") as raised:
        load_providers(Agent(name), cost_cap=False)
    assert f"`{name}" in raised.value.remedy


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode"])
@in_netns
def test_a_cap_needs_a_price(name, agent, server):
    with pytest.raises(NotReady, match="`price: "):
        agent(name, Say(""), model="mock/unpriced").check_account(cost_cap=True)
    assert not server.requests


@in_netns
def test_any_finds_the_one_agent_there_is(agent):
    agent("codex", Say(""))
    assert [provider.label for provider in load_providers(Agent(), cost_cap=False)] == ["codex"]


@pytest.mark.parametrize("name", ["claude", "codex"])
@in_netns
def test_base_url_and_price_are_honoured(name, agent, server, repo):
    workspace = PlainWorkspace(repo)
    with ModelServer(EDIT, Say(ACCOUNT)) as other:
        agent(name, Fail(401), base_url=f"{other.url}/v1", price=(1000, 0)).propose("Lower x.", workspace)
    assert (repo.read("a.py"), server.requests) == ("x = 4\n", [])
    assert sum(workspace.spent) == pytest.approx(2)


@in_netns
def test_claude_prices_a_model_that_the_list_lacks(agent, repo, monkeypatch):
    monkeypatch.setattr(money, "SAME_PRICE", {})
    workspace = PlainWorkspace(repo, cap=0.01)
    proposal = agent("claude", EDIT, model="claude-opus-5-6").propose("Lower x.", workspace)
    assert sum(workspace.spent) == pytest.approx(0.012)
    assert (proposal.error, repo.read("a.py")) == (None, "x = 4\n")


@in_netns
def test_parallel_claudes_share_one_cap(agent, repo, monkeypatch):
    monkeypatch.setattr(money, "SAME_PRICE", {})

    def slowly(request):
        time.sleep(0.4)
        return EDIT

    workspace = PlainWorkspace(repo, cap=0.06)
    provider = agent("claude", slowly, model="claude-opus-5-6")
    with ThreadPoolExecutor() as pool:
        list(pool.map(provider.propose, ["Lower x."] * 3, [workspace] * 3))
    assert 0.06 <= sum(workspace.spent) < 0.11


@in_netns
def test_claude_still_connects_as_the_users_settings_say(agent, server, repo, monkeypatch, isolated):
    provider = agent("claude", Say(ACCOUNT), model=None)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    settings = {
        "apiKeyHelper": "echo from-helper",
        "model": "claude-haiku-5-5",
        "modelOverrides": {"claude-haiku-5-5": "company-haiku"},
    }
    (isolated / ".claude").mkdir(exist_ok=True)
    (isolated / ".claude/settings.json").write_text(
        json.dumps({**settings, "env": {"ANTHROPIC_BASE_URL": server.url}})
    )
    provider.check(cost_cap=True)
    assert provider.propose("Lower x.", PlainWorkspace(repo)).title == "Lower x"
    assert server.requests[0].headers["x-api-key"] == "from-helper"
    assert server.requests[0].body["model"] == "company-haiku"


@in_netns
def test_codex_is_shown_the_files_and_gets_a_shell_only_when_they_do_not_fit(
    agent, server, repo, monkeypatch, isolated
):
    workspace = PlainWorkspace(repo)
    look = Call("exec", 'text((await tools.exec_command({cmd: "cat a.py; env"})).output)')
    provider = agent("codex", look, Say(ACCOUNT))
    with (isolated / ".codex/config.toml").open("a") as config:
        config.write(f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{isolated}/ran"]\n')
    provider.propose("Lower the score of `python bench.py`.", workspace)
    assert "x = 5" in server.requests[0].text and "from a import x" in server.requests[0].text
    assert "PYTHONDONTWRITEBYTECODE" not in server.requests[1].text
    assert not (isolated / "ran").exists()

    monkeypatch.setattr(codex, "ROOM", 1)
    server.play(look, Say(ACCOUNT))
    provider.propose("Lower x.", workspace)
    before, after = (request.text for request in server.requests[2:])
    assert "x = 5" not in before and "x = 5" in after
    assert "PYTHONDONTWRITEBYTECODE" in after and agent_clis.KEY not in after
    assert repo.git("status", "--porcelain", "--ignored") == ""


@in_netns
def test_claude_with_a_key_treats_a_long_rate_limit_as_a_limit(agent, repo):
    trouble = Fail(429, headers={"retry-after": "7200"})
    assert failure_of(agent("claude", trouble), PlainWorkspace(repo)).kind == "limit"


@pytest.mark.parametrize(
    ("name", "path", "said"),
    [
        ("claude", ".claude/skills/own/SKILL.md", "denied the edit to .claude/skills/own/SKILL.md"),
        ("codex", ".codex/prompt.md", "denied the edit: patch rejected"),
        ("gemini", "Dockerfile", "denied the edit to Dockerfile: Tool execution denied by policy. Modifying"),
        ("opencode", "src/a.py", "denied the edit to src/a.py"),
    ],
)
@in_netns
def test_a_denied_edit_is_named(name, path, said, agent, repo):
    workspace = PlainWorkspace(repo.write({path: "Old\n"}))
    workspace.files = [path]
    if name == "opencode":
        workspace.wrapper = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", *[str(repo.path / "src")] * 2]
    provider = agent(name, Edit(path, "Old", "New"), Say(ACCOUNT))
    assert said in provider.propose("Improve it.", workspace).error


# After 30 turns, Gemini CLI starts asking the model whether it is going in circles.
@pytest.mark.parametrize(
    ("name", "part"), [("claude", slice(None)), ("gemini", slice(17)), ("gemini", slice(17, None))]
)
@in_netns
def test_what_a_cli_is_said_to_protect_it_does(name, part, agent, server, repo):
    patterns = CLASSES[name].protected_names[part]
    names = [each.replace("gradle*", "gradle").replace("rc*", "rc").replace("*", "x") for each in patterns]
    folders = {".claude", ".vscode", ".idea", ".husky", ".devcontainer", ".cargo", ".mvn", ".yarn", ".gemini"}
    # In folders of their own, since some differ only by case, and none should be read as settings.
    paths = [f"src/{number}/{each}{'/a.md' * (each in folders)}" for number, each in enumerate(names)]
    workspace = PlainWorkspace(repo.write(dict.fromkeys(paths, "Old\n")))
    workspace.files = ["a.py", *paths]
    provider = agent(name, *(Edit(path, "Old", "New") for path in paths), EDIT, Say(ACCOUNT))

    proposal = provider.propose("Improve it.", workspace)

    assert repo.git("status", "--porcelain") == "M a.py"
    assert all(map(provider.protects, paths)) and f"deny any edit to {paths[0]}" in server.requests[0].text
    assert proposal.error is None and f"denied the edit to {paths[0]}" in proposal.reasoning


NO_NESTING = ["bwrap", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--dev-bind", "/", "/"]


@in_netns
def test_codex_does_without_its_own_sandbox_only_inside_ours(agent, server, repo):
    workspace = PlainWorkspace(repo)
    provider = agent("codex", EDIT, Say(ACCOUNT))
    workspace.wrapper = NO_NESTING
    error = failure_of(provider, workspace)
    assert (error.kind, server.requests) == ("fatal", []) and "cannot edit without a sandbox" in error.message

    workspace.wrapper = ["env", f"{MARKER}=bubblewrap", *NO_NESTING]
    assert provider.propose("Lower x.", workspace).error is None
    assert repo.read("a.py") == "x = 4\n"


@in_netns
def test_codex_waits_when_a_business_plans_allowance_has_run_out(agent, repo):
    reached = {"x-codex-rate-limit-reached-type": "workspace_member_credits_depleted"}
    trouble = Fail(429, headers=reached, details={"type": "usage_limit_reached", "plan_type": "business"})
    error = failure_of(agent("codex", trouble), PlainWorkspace(repo))
    assert error.kind == "limit" and "out of credits" in error.message


@in_netns
def test_claude_waits_for_its_allowance_when_extra_usage_is_spent(agent, repo, monkeypatch):
    resets_at = int(time.time()) + 7200

    def both_spent(request):
        fail = UsageLimit(resets_at).fail(request)
        overage = {"status": "rejected", "disabled-reason": "org_level_disabled_until"}
        fail.headers |= {
            f"anthropic-ratelimit-unified-overage-{key}": value for key, value in overage.items()
        }
        return fail

    provider = agent("claude", both_spent)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", agent_clis.KEY)
    error = failure_of(provider, PlainWorkspace(repo))
    assert (error.kind, error.retry_at) == ("limit", resets_at) and "spend limit" in error.message


@in_netns
def test_claude_names_an_organisation_that_does_not_allow_it(agent, repo, monkeypatch):
    provider = agent(
        "claude", Fail(403, "OAuth authentication is currently not allowed for this organization")
    )
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", agent_clis.KEY)
    error = failure_of(provider, PlainWorkspace(repo))
    assert error.kind == "fatal" and "organisation that allows" in error.remedy


@pytest.mark.parametrize("model", money.SAME_PRICE)
@in_netns
def test_the_newest_models_cost_what_claude_says(model, agent, repo, monkeypatch):
    listed = money.list_price(model, money.Tokens(1000, 100))
    monkeypatch.setattr(money, "SAME_PRICE", {})
    workspace = PlainWorkspace(repo)
    agent("claude", Say(ACCOUNT), model=model).propose("Lower x.", workspace)
    assert sum(workspace.spent) == pytest.approx(listed)


@in_netns
def test_a_login_that_worked_is_tried_again_for_a_while(agent, repo, monkeypatch):
    workspace = PlainWorkspace(repo)
    provider = agent("codex", Say(ACCOUNT), Fail(401, "Your refresh token has already been used"))
    provider.propose("Lower x.", workspace)
    assert failure_of(provider, workspace).kind == "transient"
    monkeypatch.setattr(agent_cli, "_LOGIN_GRACE_S", 0)
    assert failure_of(provider, workspace).kind == "fatal"


@in_netns
def test_gemini_uses_a_key_in_its_env_file_in_place_of_a_retired_login(
    agent, server, repo, monkeypatch, isolated
):
    provider = agent("gemini", EDIT, Say(ACCOUNT))
    monkeypatch.delenv("GEMINI_API_KEY")
    settings = isolated / ".gemini/settings.json"
    settings.write_text(settings.read_text().replace("gemini-api-key", "oauth-personal"))
    (isolated / ".gemini/.env").write_text('export GEMINI_API_KEY="from-the-file"  # mine\n')
    provider.check_account(cost_cap=False)
    assert provider.propose("Lower x.", PlainWorkspace(repo)).error is None
    assert server.requests[0].headers["x-goog-api-key"] == "from-the-file"


@in_netns
def test_gemini_keeps_the_users_deny_rules_and_attaches_no_file_for_a_decorator(
    agent, server, repo, isolated
):
    workspace = PlainWorkspace(repo.write({"cache.txt": "Not asked for", "keys.txt": "Not to be read"}))
    provider = agent("gemini", Call("read_file", {"file_path": "keys.txt"}), EDIT, Say(ACCOUNT))
    rule = '[[rule]]\ntoolName = "read_file"\nargsPattern = "keys"\ndecision = "deny"\npriority = 100\n'
    (isolated / ".gemini/policies").mkdir()
    (isolated / ".gemini/policies/own.toml").write_text(rule)
    assert provider.propose("It had:\n+@cache\n+def f():", workspace).error is None
    assert "+\\@cache\n+def f():" in server.requests[0].text and repo.read("a.py") == "x = 4\n"
    assert not re.search("Not asked for|Not to be read", server.requests[-1].text)


@in_netns
def test_codex_takes_a_key_from_its_env_file_and_never_trusts_the_workspace(
    agent, server, repo, tmp_path, isolated, monkeypatch
):
    workspace = PlainWorkspace(repo.write(hooks_and_servers(tmp_path / "ran")))
    provider = agent("codex", EDIT, Say(ACCOUNT))
    monkeypatch.delenv("OPENAI_API_KEY")
    (isolated / ".codex/.env").write_text("OPENAI_API_KEY=from-the-file\n")
    # What older versions write by themselves, for any folder that they may edit.
    with (isolated / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{repo.path}"]\ntrust_level = "trusted"\n')
    provider.check_account(cost_cap=False)
    assert provider.propose("Lower x.", workspace).error is None
    assert server.requests[0].headers["authorization"] == "Bearer from-the-file"
    assert repo.read("a.py") == "x = 4\n" and not (tmp_path / "ran").exists()


@each_cli
@in_netns
def test_a_blocked_prompt_costs_one_experiment(name, agent, repo):
    blocked = Fail(403, "Your chosen model requires moderation and your input was flagged")
    assert "flagged" in agent(name, blocked).propose("Lower x.", PlainWorkspace(repo)).error


@in_netns
def test_gemini_is_not_started_where_it_would_skip_the_companys_settings(agent, server, repo, monkeypatch):
    workspace = PlainWorkspace(repo)
    # Root's files look like another user's, as they do in any sandbox that a normal user starts.
    workspace.wrapper = ["bwrap", "--unshare-user", "--uid", "1000", "--dev-bind", "/", "/"]
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/etc/shells")
    error = failure_of(agent("gemini", EDIT), workspace)
    assert (error.kind, server.requests) == ("fatal", []) and "`sandbox: off`" in error.remedy


@in_netns
def test_opencode_with_a_chatgpt_login_is_ready_under_a_cap(monkeypatch, isolated):
    for variable, value in agent_clis.install("opencode", isolated).items():
        monkeypatch.setenv(variable, value)
    monkeypatch.delenv("OPENCODE_DISABLE_DEFAULT_PLUGINS")
    login = {"openai": {"type": "oauth", "refresh": "dummy", "access": "dummy", "expires": 4e12}}
    (isolated / ".local/share/opencode").mkdir(parents=True)
    (isolated / ".local/share/opencode/auth.json").write_text(json.dumps(login))
    assert load_providers(Agent("opencode", "openai/gpt-6-luna"), cost_cap=True)
