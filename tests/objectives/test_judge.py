from tests.support.scripted import improve_md, run, statuses

# As the agent it writes a word. As the judge it prefers "good", and otherwise whichever came first.
MODEL = """
import os, sys
text = sys.stdin.read()
if os.environ["AUTOIMPROVE_TASK"] == "propose":
    words = ["good", "worse", "good, again", "good broken", "good" * 9]
    open("doc.md", "w").write(words[int(os.environ["AUTOIMPROVE_EXPERIMENT"]) - 1])
    print("PRIVATE REASONING")
else:
    assert "PRIVATE" not in text and "Keep it readable" in text and os.listdir() == [".git"]
    first, second = text.split("<version-B")
    print("WINNER:", "B" if "\\ngood" in second and "\\ngood" not in first else "A")
"""


def test_only_a_win_in_both_orders_is_kept_and_max_loss_still_holds(repo):
    repo.write({"../model.py": MODEL})
    command = f"python3 -S {repo.path.parent}/model.py"
    spec = improve_md(
        command,
        scope="doc.md",
        stop="rounds: 5",
        test="! grep broken doc.md",
        run="echo BENCH rate=$((10000 / $(wc -c < doc.md) + RANDOM % 9))",
        sandbox="off",
        check="max-loss: 70%",
        goal=None,
        score="judge",
    )
    repo.commit({"doc.md": "plain", "improve.md": spec})
    summary, log = run(repo)
    assert statuses(log) == ["kept", "discarded", "discarded", "test_failed", "guard_failed"]
    assert all("model-judged" in each["reason"] and each["delta_pct"] is None for each in log[:3])
    assert summary["model_judged"] and summary["verified"] is None
    status = repo.cli("status").stdout
    assert "model-judged" in status.lower() and "% better" not in status
