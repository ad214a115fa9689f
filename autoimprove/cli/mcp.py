"""`autoimprove mcp`."""

import click


@click.command("mcp")
def mcp_command() -> None:
    """Serve step mode and the engine's tools to an MCP client, over stdin and stdout."""
    from autoimprove.clients.mcp_server import serve

    serve()
