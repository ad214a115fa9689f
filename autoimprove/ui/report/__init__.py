"""The report: one HTML page, or a pull request description."""
