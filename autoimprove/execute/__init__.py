"""Running commands: what each may reach, the sandboxes that enforce it, and the meter."""
