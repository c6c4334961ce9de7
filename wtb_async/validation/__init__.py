"""Whether a result meets the protocol, and submitting one that does. Nothing here fetches."""
