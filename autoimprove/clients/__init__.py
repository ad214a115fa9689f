"""Clients of a run: headless, step mode, chats and MCP."""
