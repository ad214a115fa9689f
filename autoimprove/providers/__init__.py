"""The agents that propose changes. Internal."""
