"""The `init` dialogue: the type, the scope and the measure, and then improve.md."""

import posixpath
from dataclasses import replace

from autoimprove.dialog import Dialog, Question
from autoimprove.errors import UsageError
from autoimprove.spec.model import Agent
from autoimprove.spec.parser import parse_spec
from autoimprove.spec.scope import Scope, command_scripts, matches
from autoimprove.spec.scripts import task_scripts
from autoimprove.text import slug, some
from autoimprove.wizard.agent_settings import cap_for
from autoimprove.wizard.evals.setup import EvalSetup, kept_for_init
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init import sql
from autoimprove.wizard.init.draft import Draft, draft_spec, draft_text
from autoimprove.wizard.init.existing import find_existing
from autoimprove.wizard.init.kinds import KINDS, Guess, guess_kinds, known_kind
from autoimprove.wizard.init.layout import check_entries
from autoimprove.wizard.init.measure import Measurer, with_eval
from autoimprove.wizard.init.proving import proved
from autoimprove.wizard.init.recipes import first_draft
from autoimprove.wizard.init.stack import stack_of
from autoimprove.wizard.init.survey import Survey
from autoimprove.wizard.trial import until_it_works

_WAYS_ON = (
    "  Mend it until `autoimprove check` passes, or have `autoimprove eval-init` write a benchmark.\n"
    '  Or delete it, and have an agent draft one: autoimprove "make parsing faster"'
)

# These act on a service, and each makes a whole draft.
_SERVICES = ("sql", "k8s", "docker")


def init(guide: Guide, *, kind: str | None = None, agent: Agent | None = None) -> str | None:
    """Write improve.md, once every question is answered. Returns why it is not working yet, if it is not."""
    kind = known_kind(kind) if kind is not None else None
    if guide.spec_path.is_symlink() or guide.spec_path.exists():
        raise UsageError(
            f"{guide.spec_name} already exists, and was left as it is.",
            "Run `autoimprove` to use it, or move it away to start again.",
        )
    dialog, agent = guide.dialog, agent or Agent()
    provider = guide.usable_provider(agent)
    # Before the questions, so that nobody learns it only after answering them all.
    if dialog.interactive and not provider:
        dialog.warn(
            "No coding agent was found. Set-up works without one, but to run you will need claude, codex, "
            "gemini or opencode, an API key, or another `provider`. `autoimprove demo` needs none."
        )
    survey = Survey(guide.project.folder)
    kind, draft = _answered(guide, kind, survey, agent)
    spec = draft_spec(kind, draft)  # Never write a file that would not load.
    if unmatched := Scope(spec, files=guide.project.files()).unmatched:
        dialog.warn(f"No file matches {some(unmatched)}. Correct `scope` in {guide.spec_name} before a run.")
    if not draft.fault:
        draft = _proved_or_replaced(guide, kind, draft, survey)
    name = slug(guide.project.folder.name, fallback="project")
    guide.write(guide.spec_name, draft_text(kind, name, draft, cap_for(provider)))
    if draft.caution:
        dialog.warn(draft.caution)
    if draft.fault:
        dialog.step(guide.spec_path.name, False, f"written, but not working yet. {draft.fault}")
        dialog.say(_WAYS_ON)
    else:
        dialog.step(guide.spec_path.name, True, f"written and checked; {draft.goal} is better")
    return draft.fault


def _answered(guide: Guide, kind: str | None, survey: Survey, agent: Agent) -> tuple[str, Draft]:
    dialog, stack = guide.dialog, stack_of(survey)
    guesses = guess_kinds(survey, stack)
    existing = find_existing(survey, first_draft("perf", survey, stack))

    def scoped(draft: Draft) -> Draft:
        return _ask_for_scope(dialog, replace(draft, agent=agent))

    if made := _eval_made_earlier(guide, kind):
        kind = kind or (made[0] if made[0] in KINDS else guesses[0].kind)
        draft = scoped(with_eval(first_draft(kind, survey, stack), made[1]))
    elif existing and dialog.confirm("adopt", f"Found {existing.description}. Run that to measure?"):
        kind = kind or guesses[0].kind
        draft = Measurer(guide, kind, survey).adopt(scoped(existing.draft))
    else:
        kind = kind or _ask_for_kind(dialog, guesses)
        draft = sql.recipe(guide, survey) if kind == "sql" else first_draft(kind, survey, stack)
        draft = Measurer(guide, kind, survey).ask(scoped(draft))
        if kind in _SERVICES:
            return kind, draft
    return kind, _tidied(_without_benchmark_folder(draft, survey), survey.files)


def _proved_or_replaced(guide: Guide, kind: str, draft: Draft, survey: Survey) -> Draft:
    """A benchmark of the project's that turns out not to measure its code gives way to the next suggestion."""
    first = proved(guide, kind, draft)
    if first.run == draft.run or draft.run != stack_of(survey).bench or guide.dialog.given("run"):
        return first
    second = Measurer(guide, kind, survey).ask(replace(draft, run=None, score=None, goal=None))
    return first if second.fault else proved(guide, kind, second)


def _eval_made_earlier(guide: Guide, kind: str | None) -> tuple[str, EvalSetup] | None:
    made = kept_for_init(guide.project)
    if not made or (made[0] in KINDS and kind not in (None, made[0])):
        return None
    question = f"Found the eval that was set up earlier, `{made[1].run}`. Run that to measure?"
    return made if guide.dialog.confirm("adopt", question) else None


def _ask_for_kind(dialog: Dialog, guesses: list[Guess]) -> str:
    best, *others = guesses
    dialog.say(f"This looks like {best.kind} ({KINDS[best.kind]}): {' and '.join(best.why[:2])}.")
    for guess in others[:3]:
        dialog.say(f"  Or {guess.kind} ({KINDS[guess.kind]}): {guess.why[0]}.")
    shown = {guess.kind for guess in guesses[:4]}
    dialog.say(f"  Other types: {', '.join(kind for kind in KINDS if kind not in shown)}.")
    return dialog.ask(Question("type", "Which type?", best.kind, tuple(KINDS)))


def _ask_for_scope(dialog: Dialog, draft: Draft) -> Draft:
    question = Question(
        "scope", "What may the agent change? Give paths, or plain words.", ", ".join(draft.scope)
    )

    def ask() -> Draft:
        answer = dialog.ask(question)
        return draft if answer == question.default else replace(draft, scope=_scope_entries(answer))

    return until_it_works(dialog, ask)


def _scope_entries(answer: str) -> tuple[str, ...]:
    """The answer, read as it would be in improve.md."""
    return parse_spec(f"## Change\nscope: {answer}\n## Check\ngoal: lower", require_run=False).change.scope


def _without_benchmark_folder(draft: Draft, survey: Survey) -> Draft:
    """A benchmark's folder also holds its inputs, which an agent could shrink. A source folder is left as it is."""
    run = draft.run or ""
    scripts = [*command_scripts(run, survey.files), *task_scripts(run, survey.files, survey.text)]
    folders = {f"{posixpath.dirname(script)}/" for script in scripts} - {"src/", "lib/", "app/"}
    own = [each for each in draft.scope if each in folders and f"{each}__init__.py" not in survey.files]
    scope = tuple(entry for entry in draft.scope if entry not in own)
    return replace(draft, scope=scope, test_files=(*draft.test_files, *own)) if scope else draft


def _tidied(draft: Draft, files: list[str]) -> Draft:
    """Leave the tests, benchmarks and fixtures that sit among the code out of the scope."""
    in_scope = matches(draft.scope, files)
    # An entry that would leave nothing to change names the very code that the user means.
    everything = [
        entry
        for entry in (*draft.test_files, *check_entries(in_scope))
        if in_scope and matches([entry], in_scope) == in_scope
    ]
    protected = tuple(entry for entry in dict.fromkeys(draft.test_files) if entry not in everything)
    overlapping = [entry for entry in protected if matches([entry], in_scope)]
    covered = set(matches(overlapping, in_scope))
    others = check_entries([path for path in in_scope if path not in covered and path not in draft.scope])
    return replace(
        draft,
        exclude=(*overlapping, *(entry for entry in others if entry not in everything)),
        context=tuple(entry for entry in draft.context if not matches([entry], in_scope)),
        test_files=protected,
    )
