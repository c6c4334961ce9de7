"""Verdicts on a trace: the engine's on blockers, a model's and people's."""
