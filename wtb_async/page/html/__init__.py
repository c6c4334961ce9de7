"""From the bytes of HTML to its boxes and blocks of text, in one pass."""
