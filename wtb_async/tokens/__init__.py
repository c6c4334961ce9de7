"""The tokenizer stage: exact token counts, off the event loop."""
