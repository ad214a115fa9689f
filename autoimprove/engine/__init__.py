"""The loop: propose, measure, decide, verify. Internal."""
