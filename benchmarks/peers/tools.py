"""Each tool with its default search, one proposal at a time, in an empty folder. Each returns its best program."""

import subprocess
from pathlib import Path

import openevolve
from gepa import optimize_anything as gepa
from openevolve.config import Config, LLMModelConfig
from shinka.core import EvolutionConfig, ShinkaEvolveRunner
from shinka.database import DatabaseConfig
from shinka.launch import LocalJobConfig

from benchmarks.peers.server import CALLS, Trial

AUTOIMPROVE = Path(__file__).resolve().parents[2] / ".venv/bin/autoimprove"
_IMPROVE_MD = """\
# autoimprove: trial
## Change
scope: program.py
## Check
run: echo SCORE: $(curl -sf --data-binary @program.py {url}/score)
goal: higher
sandbox: off
coverage: off
## Stop
rounds: {rounds}
## Agent
provider: command
command: new=$(curl -sf --data-binary @program.py {url}/edit) && echo "$new" > program.py
search: branch
"""
_OPENEVOLVE_EVALUATOR = """\
from pathlib import Path
from urllib.request import urlopen

def evaluate(path):
    return {{"combined_score": float(urlopen("{url}/score", Path(path).read_bytes()).read())}}
"""
_SHINKA_EVALUATOR = """\
mkdir -p "$4"
echo "{{\\"combined_score\\": $(curl -sf --data-binary "@$2" {url}/score)}}" > "$4/metrics.json"
echo '{{"correct": true}}' > "$4/correct.json"
"""


def run_autoimprove(trial: Trial) -> str:
    def git(*args: str) -> str:
        return subprocess.check_output(
            ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *args], cwd=project, text=True
        )

    (project := Path("project")).mkdir()
    (project / "program.py").write_text(trial.start)
    (project / "improve.md").write_text(_IMPROVE_MD.format(url=trial.url, rounds=CALLS))
    for args in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(*args)
    # A bundle of near misses takes a round, but no call.
    rounds = 0
    while trial.calls < CALLS:
        rounds += CALLS - trial.calls
        # Exit 4 says that the gain did not hold in the final verification. The true score is judged all the same.
        assert subprocess.run([AUTOIMPROVE, "--yes", "--rounds", str(rounds)], cwd=project).returncode in (
            0,
            4,
        )
    return git("show", "autoimprove/trial:program.py")


def run_openevolve(trial: Trial) -> str:
    config = Config(diff_based_evolution=False, random_seed=trial.seed, language="python", log_level="ERROR")
    config.database.random_seed, config.evaluator.cascade_evaluation = trial.seed, False
    config.llm.models = [LLMModelConfig(name="scripted")]
    config.llm.evaluator_models = [LLMModelConfig(name="scripted")]
    config.llm.api_base, config.llm.api_key = f"{trial.url}/v1", "dummy"
    config.llm.__post_init__()
    Path("program.py").write_text(trial.start)
    Path("evaluator.py").write_text(_OPENEVOLVE_EVALUATOR.format(url=trial.url))
    return openevolve.run_evolution("program.py", "evaluator.py", config, CALLS, "results").best_code


def run_gepa(trial: Trial) -> str:
    config = gepa.GEPAConfig(
        engine=gepa.EngineConfig(seed=trial.seed, max_candidate_proposals=CALLS, parallel=False),
        reflection=gepa.ReflectionConfig(reflection_lm=lambda prompt: f"```\n{trial.edit(prompt)}```"),
    )
    return gepa.optimize_anything(
        trial.start, evaluator=lambda text: trial.score(text), config=config
    ).best_candidate


def run_shinka(trial: Trial) -> str:
    Path("initial.py").write_text(trial.start)
    Path("evaluate.sh").write_text(_SHINKA_EVALUATOR.format(url=trial.url))
    evolution = EvolutionConfig(
        patch_types=["full"],
        patch_type_probs=[1.0],
        # The first generation is the starting program.
        num_generations=CALLS + 1,
        llm_models=[f"local/scripted@{trial.url}/v1"],
        embedding_model=None,
        results_dir="results",
    )
    job = LocalJobConfig(eval_program_path="evaluate.sh", python_executable="sh")
    ShinkaEvolveRunner(
        evolution, job, DatabaseConfig(), verbose=False, max_evaluation_jobs=1, max_proposal_jobs=1
    ).run()
    return Path("results/best/main.py").read_text()


TOOLS = {
    "autoimprove": run_autoimprove,
    "OpenEvolve": run_openevolve,
    "GEPA": run_gepa,
    "ShinkaEvolve": run_shinka,
}
