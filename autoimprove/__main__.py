"""The `autoimprove` command."""


def main() -> None:
    from autoimprove.cli.main import cli

    cli(prog_name="autoimprove")


if __name__ == "__main__":
    main()
