"""Words and link targets, the same whatever format they were written in."""
