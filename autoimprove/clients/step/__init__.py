"""Step mode: a chat agent edits the user's checkout, one command at a time."""
