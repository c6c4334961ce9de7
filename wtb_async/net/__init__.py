"""HTTP as curl does it, with its guards and pacing, and whether this machine is online."""
