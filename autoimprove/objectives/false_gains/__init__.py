"""Ways in which a score can improve while the software does not. Each check has an honest twin that must pass."""
