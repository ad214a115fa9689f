"""What a generated `same` script is worth on real packages."""
