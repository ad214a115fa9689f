"""`autoimprove init`."""

import click

from autoimprove.cli.json_output import echo_json, wants_json
from autoimprove.cli.options import dialog_options
from autoimprove.dialog import Dialog
from autoimprove.errors import UsageError
from autoimprove.spec.model import Agent
from autoimprove.spec.parser import load_spec, spec_to_json
from autoimprove.ui.output import echo
from autoimprove.wizard.guide import Guide, apart, make_guide
from autoimprove.wizard.init.guided import init
from autoimprove.wizard.init.kinds import KINDS, known_kind
from autoimprove.wizard.start import set_up, split_wish


@click.command("init")
@click.argument("wish", required=False)
@click.option("--type", "kind", metavar="TYPE", help=f"One of {', '.join(KINDS)} (detected).")
@click.option("--provider", metavar="NAME", help="The agent, for drafting and for the run.")
@click.option("--model", metavar="NAME", help="That agent's model.")
@click.option("--command", metavar="CMD", help="The program for the `command` or `acp` provider.")
@click.option("--brief", is_flag=True, help="Only print how to draft for WISH, for an agent in a chat.")
@click.option("--draft", is_flag=True, help="Prove, confirm and commit what that agent wrote.")
@dialog_options
def init_command(
    *,
    wish: str | None,
    kind: str | None,
    provider: str | None,
    model: str | None,
    command: str | None,
    brief: bool,
    draft: bool,
    dialog: Dialog,
) -> None:
    """Write an improve.md for this project, and try it.

    With a WISH in plain words, such as "make parsing faster", an agent drafts it. With none, it is made from
    the project's own paths and commands, and no agent is called.
    """
    kind = None if kind is None else known_kind(kind)
    if wish is not None and not split_wish(wish)[1]:
        raise UsageError(f"`{wish}` is no wish.", 'Say it in a few words, in quotes: "make parsing faster".')
    if (kind and (wish or draft)) or (brief and (draft or not wish)):
        raise UsageError("These options do not go together.", "Give --type, WISH, WISH --brief, or --draft.")
    guide, fault = make_guide(dialog), None
    agent = Agent((provider or ("command" if command else "any")).lower(), model, command=command)
    if brief:
        _print_brief(guide, wish or "")
        return
    if provider:
        from autoimprove.providers.registry import check_names

        check_names(agent)
    with apart(guide.project):
        if draft:
            from autoimprove.wizard.drafting.in_chat import accept_draft

            accept_draft(guide, agent)
        elif wish:
            set_up(guide, wish.strip(), agent)
        else:
            fault = init(guide, kind=kind, agent=agent)
            guide.offer_commit()
    if not fault:
        dialog.say(f"Read {guide.spec_name}, then run `autoimprove`.")
    if wants_json():
        config = spec_to_json(load_spec(guide.spec_path))
        echo_json({"written": guide.written, "ready": not fault, "fault": fault, "config": config})


def _print_brief(guide: Guide, wish: str) -> None:
    from autoimprove.wizard.drafting.brief import drafting_brief
    from autoimprove.wizard.init.survey import Survey

    text = drafting_brief(Survey(guide.project.folder), wish)
    if wants_json():
        echo_json({"brief": text})
    else:
        echo(text)
