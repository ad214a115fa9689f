"""Set-up on public repositories that have never seen autoimprove."""
