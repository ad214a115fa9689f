"""`autoimprove report`."""

from contextlib import suppress
from pathlib import Path

import click

from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.cli.reading import name_option, require_run
from autoimprove.errors import UsageError
from autoimprove.text import printable
from autoimprove.ui.follow import Follower
from autoimprove.ui.output import echo
from autoimprove.ui.report.description import as_markdown
from autoimprove.ui.report.page import as_html, report_diffs
from autoimprove.ui.report.saving import save


@click.command("report")
@click.option(
    "-o", "--output", metavar="FILE", help="Where to write; - is stdout. [default: .autoimprove/report.html]"
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["html", "md"]),
    help="md is a pull request description, printed unless --output is given. [default: html]",
)
@click.option("--serve", is_flag=True, help="Keep the page live, for this machine alone.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="For --serve. [default: a free one]")
@name_option
@json_option
def report_command(output: str | None, kind: str | None, serve: bool, port: int | None) -> None:
    """Write the run as one HTML file that needs no network, or as Markdown."""
    if serve and (output or kind == "md"):
        raise UsageError("--serve shows the HTML page and writes no file.", "Drop --output and --format.")
    if port is not None and not serve:
        raise UsageError("--port is for a served report.", "Add --serve.")
    store, state = require_run()
    if serve:
        _serve(Follower(store, state), port or 0)
        return
    kind = kind or ("md" if (output or "").lower().endswith(".md") else "html")
    folder = store.project_folder
    text = as_markdown(folder, state) if kind == "md" else as_html(folder, state, report_diffs(folder, state))
    path = None if output in (None, "-") else Path(output or "").expanduser()
    if output is None and kind == "html":
        store.create()
        path = store.folder / "report.html"
    _deliver(text, kind, path)


def _deliver(text: str, kind: str, path: Path | None) -> None:
    if path:
        save(path, text)
    if wants_json():
        echo_json(
            {"format": kind, "path": str(path.absolute()) if path else None, "text": None if path else text}
        )
    elif not path:
        echo(text, newline=False)
    elif path.is_file():
        echo(f"Wrote {printable(str(path))}")
        if kind == "html":
            echo(f"Open it in a browser: {path.absolute().as_uri()}")


def _serve(follower: Follower, port: int) -> None:
    from autoimprove.ui.report.server import ReportServer

    with ReportServer(follower, port) as server, suppress(KeyboardInterrupt):
        echo_json({"url": server.url})
        echo(f"The report is live at {server.url} (Ctrl-C to stop serving)")
        server.serve_forever()
