"""Measuring how fast this machine counts tokens, for `wtb-async profile`."""
