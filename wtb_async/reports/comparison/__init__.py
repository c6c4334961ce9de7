"""Comparing runs and result files site by site, and gating on what got worse."""
