"""Telling an agent's program how to start our MCP server."""

from dataclasses import dataclass

from autoimprove.agent import tool_socket
from autoimprove.agent.provider import Workspace

NAME = "autoimprove"


@dataclass(frozen=True)
class McpServer:
    command: str
    args: list[str]
    env: dict[str, str]
    # A call may last as long as the proposal, which ends it.
    timeout_s: int

    def settings(self, **more: object) -> dict[str, object]:
        """In the form that Claude Code and Gemini CLI share."""
        entry = {
            "command": self.command,
            "args": self.args,
            "env": self.env,
            "timeout": 1000 * self.timeout_s,
        }
        return {"mcpServers": {NAME: {**entry, **more}}}


def mcp_server(workspace: Workspace) -> McpServer | None:
    """None where the proposal has no tools."""
    if not (workspace.tools and (socket := getattr(workspace, "tool_socket", ""))):
        return None
    command, *args = tool_socket.MCP_SERVER
    return McpServer(command, args, {tool_socket.VARIABLE: socket}, round(workspace.seconds_left()) + 60)
