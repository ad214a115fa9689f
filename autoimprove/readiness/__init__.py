"""Readiness: proving that an improve.md works, and finding what its commands need."""
