"""Our own agent, in Chromium."""
