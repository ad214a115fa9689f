"""Whether a candidate is better, and where that is found out."""
