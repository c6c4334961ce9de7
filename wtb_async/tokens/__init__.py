"""Exact token counts."""

CL100K = "cl100k_base"
MAX_DEFAULT_WORKERS = 8
HUB_PREFIX = "hf:"


def is_hugging_face(encoding: str) -> bool:
    """Whether it names a `tokenizer.json`. No name of tiktoken's holds these signs."""
    return any(sign in encoding for sign in (HUB_PREFIX, ".", "/", "\\"))


def is_tokenizer_path(encoding: str) -> bool:
    return is_hugging_face(encoding) and not encoding.startswith(HUB_PREFIX)
