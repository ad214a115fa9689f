"""For a person who has not said what to improve: up to three proposals, from a profile and the README."""

import re
from contextlib import suppress
from dataclasses import replace

from autoimprove.dialog import Question
from autoimprove.measure.profiling import profile_command
from autoimprove.spec.model import Agent, Check, Spec
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import clip, one_line
from autoimprove.wizard import ready_consent
from autoimprove.wizard.guide import Guide, SetupBroken
from autoimprove.wizard.init.layout import source_files
from autoimprove.wizard.init.stack import Stack, stack_of
from autoimprove.wizard.init.survey import Survey

MOST_WISHES = 3
PROFILE_S = 60
BY_RULES = "manual"
_PROPOSED = re.compile(r"(?m)^\W*WISH\W*:\W*([^|\n]+ [^|\n]+?) *(?:\| *(.*))?$")


def pick_wish(guide: Guide, agent: Agent) -> str | None:
    """None if there is no agent to draft, or if the person would rather answer `init`'s questions."""
    dialog, provider = guide.dialog, guide.usable_provider(agent)
    if not (provider and provider.drafts and guide.project.repo.resolve("HEAD")):
        return None
    # With no improve.md, the person has just typed this command themselves.
    ready_consent.remember(guide.project, Spec("", agent=Agent(command=agent.command)), "agent")
    dialog.say("There is no improve.md yet. Looking for something worth improving...")
    proposed = _PROPOSED.findall(guide.ask_model(_prompt(guide), agent) or "")[:MOST_WISHES]
    wishes = {str(place): one_line(wish, 200) for place, (wish, _) in enumerate(proposed, 1)}
    for (place, wish), (_, why) in zip(wishes.items(), proposed, strict=True):
        dialog.say(f"  {place}. {wish}" + (f"\n     {one_line(why, 200)}" if why else ""))
    text = f"What should be better? {'A number, your' if wishes else 'Your'} own words, or `{BY_RULES}`."
    while True:
        answer = dialog.ask(Question("wish", text, "1" if wishes else BY_RULES)).strip()
        if answer.lower() == BY_RULES:
            return None
        if answer in wishes or " " in answer:
            return wishes.get(answer, answer)
        dialog.warn('Say it in a few words, such as "make parsing faster".')


def _prompt(guide: Guide) -> str:
    survey = Survey(guide.project.folder)
    stack = stack_of(survey)
    command = stack.bench or stack.test
    readme = next(map(survey.text, survey.named(r"^readme(\.\w+)?$")), "")
    prompt = render(
        "drafting/wishes.md",
        command=command,
        profile=_hot_spots(guide, survey, stack, command) if command else [],
        files=survey.files[:150],
        readme=clip(readme, 6000),
    )
    return redact(prompt)


def _hot_spots(guide: Guide, survey: Survey, stack: Stack, command: str) -> list[str]:
    """Empty where the command cannot be run or profiled: the proposals are then made without."""
    guide.dialog.say(f"  Profiling `{command}` in a throwaway copy...")
    spec = Spec("", check=Check(setup=stack.setup, link=stack.link))
    with suppress(SetupBroken), guide.scratch_checkout(spec) as scratch:
        if stack.prepare and not scratch.run(stack.prepare).ok:
            return []
        scratch.checkout.config = replace(scratch.checkout.config, timeout_s=PROFILE_S)
        profile = profile_command(scratch.checkout, command, source_files(survey))
        own = [spot for spot in profile.functions if spot.in_scope][:15]
        return [f"{spot.name} ({spot.place}): {spot.cumulative or spot.share:.0%}" for spot in own]
    return []
