"""The tools that wtb-async knows by name."""
