"""A run's folder: the journal of its sessions, what they were measured with, and the archive."""
