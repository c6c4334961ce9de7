"""A run's folder: the journal of its sessions, and what they were measured with."""
