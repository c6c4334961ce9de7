"""Site lists: reading them, choosing from them and checking them against the protocol."""
