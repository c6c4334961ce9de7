"""The tokenizer stage: exact token counts, off the event loop."""

CL100K = "cl100k_base"
MAX_DEFAULT_WORKERS = 8
