"""The `autoimprove` command."""

import sys


def main() -> None:
    # An agent calls its hooks at every turn, so they are answered before click is even imported.
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] and not sys.argv[2].startswith("-"):
        from autoimprove.cli.hook_entry import answer

        answer(sys.argv[2])
        return
    import atexit
    import gc

    # Imports leave no garbage. Looking for some, as they load and again at exit, is a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from autoimprove.cli.main import cli

    cli(prog_name="autoimprove")


if __name__ == "__main__":
    main()
