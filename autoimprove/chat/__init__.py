"""Working with an agent that is already in a chat: step mode, hooks, the skill and program.md."""
