"""Processes, clocks, limits and secrets: what every stage needs of the machine."""
