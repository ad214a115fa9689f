"""`autoimprove --export`."""

from pathlib import Path

from autoimprove.cli.json_output import echo_json
from autoimprove.clients.headless import Flags
from autoimprove.clients.opening import bounded
from autoimprove.extras.export.program import write_program
from autoimprove.readiness.plan import Options
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.ready import Wizard


def export(guide: Guide, flags: Flags, wanted: str) -> None:
    path = Path(wanted, "program.md") if Path(wanted).is_dir() or wanted.endswith("/") else Path(wanted)
    spec = bounded(flags.adjust(Wizard(guide).read_spec(Options())), sees_cost=False)
    write_program(guide, spec, path)
    guide.dialog.say(f'Wrote {path}. Tell any coding agent: "Follow {path}".')
    guide.dialog.say("It will do its own measuring, so check its result with `autoimprove verify BRANCH`.")
    echo_json({"path": str(path.absolute())})
