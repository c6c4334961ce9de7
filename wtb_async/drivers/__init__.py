"""The driver stage: the tools under test."""
