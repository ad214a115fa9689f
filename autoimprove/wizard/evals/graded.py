"""Evals that grade a system's answers against a set of cases: rag, prompt, automl, skill and image."""

import json
import os
import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from autoimprove.dialog import Question
from autoimprove.readiness.needs import ignored_paths
from autoimprove.spec.extract import metrics
from autoimprove.spec.reading import MODEL_JUDGED_METRIC
from autoimprove.spec.scope import command_scripts
from autoimprove.text import count
from autoimprove.wizard.evals import checks, functions
from autoimprove.wizard.evals.cases import MODEL_LABELLED, Case, split, to_jsonl
from autoimprove.wizard.evals.collecting import FEWEST_WISE, Collection
from autoimprove.wizard.evals.harness import Harness, failures
from autoimprove.wizard.evals.kinds import Grading, Kind
from autoimprove.wizard.evals.setup import EvalSetup
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.trial import DoesNotWork, open_trial

MOST_ERRORS = 0.2
TOP_K = 5
BUILT_IN_SCORER = "similarity"


def graded_eval(
    guide: Guide, kind: Kind, source: Path | None, grading: Grading, train: str | None = None
) -> EvalSetup:
    guide.dialog.say(f"The system under test {kind.contract}.")
    system = _ask_for_system(guide, kind)
    collection = Collection(guide, kind)
    collection.start(source)
    imported = [collection.origin] if collection.origin else []
    tracked = _in_project(guide, imported)
    # A git-ignored file reaches workspaces too, once its folder is linked.
    origin = tracked or _in_project(guide, imported, ignored=True)
    with open_trial(guide) as scratch:
        draft = _Draft(guide, kind, Harness(guide, scratch, "score.py", f"{kind.name}.py"), system)
        draft.choose(grading, train)
        draft.prepare(collection)
        cases, holdout = split(draft.graded_as, collection.cases)
        if holdout:
            # That file holds the holdout's answers too, so the run will not have it.
            for path in tracked:
                (scratch.path / path).unlink(missing_ok=True)
        before = scratch.checkout.written()
        setup = draft.finish(cases, holdout, origin if holdout else ())
        made = (guide.project.from_root(path) for path in scratch.checkout.written() if path not in before)
        outputs = tuple(path for path in made if train and not path.startswith(f"{draft.harness.folder}/"))
        setup = replace(setup, artifacts=outputs[:10])
    draft.harness.install()
    collection.forget_draft()
    _describe(guide, draft.harness, cases, holdout)
    return setup


def _ask_for_system(guide: Guide, kind: Kind) -> str:
    known = functions.public_functions(guide.project.folder, guide.project.files())
    likely = (f.target for name in kind.functions for f in known if f.name == name and len(f.required) == 1)
    text = "What runs it? A Python function as module:name, or a command that reads stdin."
    return guide.dialog.ask(Question("eval-system", text, next(likely, None)))


class _Draft:
    """The eval while it exists only in the throwaway checkout."""

    def __init__(self, guide: Guide, kind: Kind, harness: Harness, system: str) -> None:
        self.harness = harness
        self._guide, self._kind = guide, kind
        self._settings: dict[str, Any] = {
            "kind": kind.name,
            "system": system,
            "metric": kind.metric,
            "roots": functions.import_roots(guide.project.files()),
            **({"k": TOP_K} if kind.name == "rag" else {}),
        }

    @property
    def graded_as(self) -> str:
        return str(self._settings["kind"])

    def choose(self, grading: Grading, train: str | None) -> None:
        self._settings |= {
            name: value for name, value in {**asdict(grading), "train": train}.items() if value
        }
        if train:
            self.harness.add_script("confine.py")
        if grading.grader:
            self.harness.add_script("own_grader.py")
            self._settings |= {
                "kind": "own_grader",
                "metric": MODEL_JUDGED_METRIC if grading.rubric else "mark",
            }

    def prepare(self, collection: Collection) -> None:
        name = self.graded_as
        has_references = name == "image" and self._choose_scorer()
        # A rubric, or a scorer of the user's, may need no more than the input.
        if self._settings.get("rubric") or (name == "image" and not has_references):
            collection.cases = [replace(case, expected=case.expected or "") for case in collection.cases]
        collection.complete(self._answer_to)
        if name == "rag" or has_references:
            collection.cases = checks.with_existing_items(
                self._guide, name, collection.cases, collection.origin
            )
        if (
            name == "automl"
            and "train" in self._settings
            and (variance := _variance_of_amounts(collection.cases))
        ):
            self.harness.add_script("regression.py")
            self._settings |= {"kind": "regression", "metric": "r2", "variance": variance}
        elif name == "automl":
            self._settings.update(checks.label_settings(collection.cases))
            if (positive := self._settings["positive"]) is None:
                self._settings["metric"] = "f1"
            else:
                self._guide.dialog.say(f"A probability is read as the chance of the label {positive}.")

    def finish(self, cases: list[Case], holdout: list[Case], origin: tuple[str, ...]) -> EvalSetup:
        harness, metric = self.harness, self._settings["metric"]
        run = self._add("cases.jsonl", cases)
        found, failed = self._baseline(run, origin)
        figures = ", ".join(f"{name} {value:.3g}" for name, value in found.items())
        self._guide.dialog.step("Eval", metric == "r2" or 0 < found[metric] < 1, figures)
        if metric != "r2":
            checks.confirm_room_to_improve(self._guide, metric, found[metric], failed)
        files = (f"{harness.folder}/", *self._references(cases), *self._graders_files())
        setup = EvalSetup(
            run,
            "SCORE: {value}",
            "higher",
            guards=self._kind.guards[: 1 if "grader" in self._settings else None],
            files=files,
        )
        if not holdout:
            return setup
        unseen = [path for path in self._references(holdout) if path not in files]
        hidden = (harness.path("holdout.jsonl"), *origin, *unseen)
        return replace(setup, holdout=self._add("holdout.jsonl", holdout), holdout_files=hidden)

    def _add(self, name: str, cases: list[Case]) -> str:
        self.harness.put(name, to_jsonl(cases))
        return self.harness.command("score.py", self.harness.path(name))

    def _baseline(self, run: str, origin: tuple[str, ...]) -> tuple[dict[str, float], str]:
        dialog = self._guide.dialog
        while True:
            done = self.harness.run(run, self._settings)
            found = metrics(done.stdout)
            error_rate = found.get("error_rate", 1)
            if done.ok and error_rate <= MOST_ERRORS:
                break
            error = DoesNotWork(
                f"The system failed on {error_rate:.0%} of the cases:\n{failures(done)}",
                f"The system reads {origin[0]}, which holds the answers. Give it other data to learn from."
                if origin and Path(origin[0]).name in done.stdout
                else f"It must work on at least {1 - MOST_ERRORS:.0%}. Mend it, or name another.",
            )
            if not dialog.interactive:
                raise error
            dialog.warn(str(error))
            self._settings["system"] = _ask_for_system(self._guide, self._kind)
        if error_rate:
            dialog.warn(f"The system fails on {error_rate:.0%} of the cases:\n{failures(done, 1)}")
        return found, failures(done)

    def _choose_scorer(self) -> bool:
        """Whether it is the built-in one, which compares with reference images."""
        text = "What scores an image? A command that takes {image}, {input} or {expected} and prints 0 to 1."
        self._guide.dialog.say(f"`{BUILT_IN_SCORER}` compares the pixels of a PNG with those of a reference.")
        scorer = self._guide.dialog.ask(Question("eval-scorer", text, BUILT_IN_SCORER))
        if built_in := scorer == BUILT_IN_SCORER:
            self.harness.add_script("similarity.py")
            scorer = self.harness.command("similarity.py") + " {image} {expected}"
        self._settings["scorer"] = scorer
        return built_in

    def _answer_to(self, case: Case) -> Any:
        # An image cannot be shown here, and a classifier's own guess is no label.
        if self._kind.name in ("image", "automl") or "grader" in self._settings:
            return None
        while True:
            path = self.harness.path("one.jsonl")
            self.harness.scratch.put(path, to_jsonl([case]).encode())
            done = self.harness.run(self.harness.command("score.py", path, "--show"), self._settings)
            reply = json.loads(done.stdout)[0] if done.ok else {"error": done.tail(300)}
            if "answer" in reply:
                return reply["answer"]
            self._guide.dialog.warn(f"The system failed on this: {reply['error']}")
            if not self._guide.dialog.confirm("eval-change-system", "Run it some other way?", default=False):
                return None
            self._settings["system"] = _ask_for_system(self._guide, self._kind)

    def _graders_files(self) -> list[str]:
        """A grader that a candidate could edit would mark anything right."""
        grader, files = self._settings.get("grader", ""), self._guide.project.files()
        module = grader.partition(":")[0].replace(".", "/")
        return [
            *command_scripts(grader, files),
            *(path for path in files if f"/{path}".endswith(f"/{module}.py")),
        ]

    def _references(self, cases: Sequence[Case]) -> tuple[str, ...]:
        if self._kind.name != "image":
            return ()
        return _in_project(self._guide, [self._guide.project.folder / str(case.expected) for case in cases])


def _variance_of_amounts(cases: Sequence[Case]) -> float | None:
    """None unless the right answers are too many different numbers to be classes."""
    try:
        values = [float(case.expected) for case in cases]
    except (TypeError, ValueError):
        return None
    classes = len(set(values)) <= checks.MOST_LABELS and all(value.is_integer() for value in values)
    return None if classes else statistics.pvariance(values)


def _in_project(guide: Guide, paths: Sequence[Path], *, ignored: bool = False) -> tuple[str, ...]:
    """Those of the paths that are files of the project, as improve.md would name them."""
    project = guide.project
    listed = map(project.from_root, ignored_paths(project, collapse=False)) if ignored else project.files()
    files = set(listed)
    relative = (os.path.relpath(path, project.folder) for path in paths)
    return tuple(dict.fromkeys(path for path in relative if path in files))


def _describe(guide: Guide, harness: Harness, cases: list[Case], holdout: list[Case]) -> None:
    dialog, total = guide.dialog, len(cases) + len(holdout)
    aside = f", and {len(holdout)} are set aside where the agent cannot see them" if holdout else ""
    dialog.say(f"{harness.path('cases.jsonl')} has {count(len(cases), 'case')}{aside}.")
    if total < FEWEST_WISE:
        no_holdout = "" if holdout else " There are too few for a holdout."
        dialog.warn(f"With under {FEWEST_WISE} cases, a gain may be luck or fit only these.{no_holdout}")
    if unconfirmed := sum(case.source == MODEL_LABELLED for case in (*cases, *holdout)):
        dialog.warn(f"{unconfirmed} of {total} are model-labelled: nobody confirmed them. Each is marked so.")
