"""autoimprove beside OpenEvolve, GEPA and ShinkaEvolve. Run it with `make bench-peers`."""
