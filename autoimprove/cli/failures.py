"""The one place where errors become messages and exit codes."""

import errno
import sys
from dataclasses import asdict
from typing import NoReturn

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.dialog import NeedsAnswer
from autoimprove.errors import EXIT_INTERRUPTED, AutoimproveError, UsageError
from autoimprove.system.secrets import redact, redact_within
from autoimprove.text import printable
from autoimprove.ui.output import echo


def fail(cause: BaseException) -> NoReturn:
    error = _explained(cause)
    if error.exit_code == EXIT_INTERRUPTED:
        echo(err=True)  # The terminal has echoed ^C on this line.
    echo(click.style(printable(redact(error.message)), fg="red"), err=True)
    if error.remedy:
        echo(printable(redact(error.remedy)), err=True)
    document = {"error": error.message, "remedy": error.remedy, "exit_code": error.exit_code}
    if isinstance(error, NeedsAnswer):
        document["question"] = {**asdict(error.question), "context": error.context}
    echo_json(redact_within(document))
    sys.exit(error.exit_code)


def _explained(error: BaseException) -> AutoimproveError:
    if isinstance(error, AutoimproveError):
        return error
    if isinstance(error, click.UsageError):
        command = (error.ctx or click.get_current_context()).command_path
        return UsageError(error.format_message(), f"See `{command} --help`.")
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Free some disk space" if full else "Check that path and its permissions"
        place = f": {error.filename}" if error.filename else ""
        message = f"{error.strerror or error}{place}"
        return AutoimproveError(message, f"{remedy}, then run the same command again.")
    interrupted = AutoimproveError("Interrupted.", "Run the same command to go on.")
    interrupted.exit_code = EXIT_INTERRUPTED
    return interrupted
