"""A generated site on loopback, to try the whole pipeline with no network."""
