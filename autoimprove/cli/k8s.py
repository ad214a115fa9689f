"""`autoimprove k8s`: the commands that an improve.md for Kubernetes runs."""

import os
import subprocess
import sys
from pathlib import Path

import click

from autoimprove.k8s.manifests import cpu_requests, read_manifests
from autoimprove.k8s.rollout import rolled_out
from autoimprove.ui.output import echo

_files = click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


@click.group("k8s")
def k8s_command() -> None:
    """Price Kubernetes manifests, and try them in a throwaway namespace."""


@k8s_command.command()
@_files
def requests(files: tuple[Path, ...]) -> None:
    """Print the CPU that the workloads in FILES request."""
    found = cpu_requests(read_manifests(files))
    echo(f"METRIC millicores={found.millicores:.12g}\nMETRIC without_request={found.without_request}")


@k8s_command.command()
@_files
@click.option("--then", metavar="COMMAND", help="A load test to run while they are up. It gets $NAMESPACE.")
def rollout(files: tuple[Path, ...], then: str | None) -> None:
    """Roll FILES out in a new namespace of the context $TEST_CONTEXT, and delete it again."""
    with rolled_out(read_manifests(files), project=" ".join(map(str, files))) as namespace:
        if then:
            sys.exit(
                subprocess.run(["bash", "-c", then], env={**os.environ, "NAMESPACE": namespace}).returncode
            )
