"""A set-up that an agent drafts from a wish, the engine proves, and the user confirms once."""
