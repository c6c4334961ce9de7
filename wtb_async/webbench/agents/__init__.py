"""The agents that carry a task out, each leaving a trace."""
