"""Make SmolLM2 loadable by llama.cpp: smol_to_gguf.py FOLDER OUT. Needs gguf and numpy."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np


def describe(writer, config, tokenizer, template):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([3 if rank in special else 1 for rank in range(len(vocabulary))])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def add_tensors(writer, config, blob):
    start = 8 + int.from_bytes(blob[:8], "little")
    index = json.loads(blob[8:start])
    index.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, entry in index.items():
        first, last = entry["data_offsets"]
        # A bfloat16 is the top half of a float32.
        halves = np.frombuffer(blob[start + first : start + last], "<u2")
        tensor = (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        # llama.cpp wants each head's two rotary halves interleaved.
        if heads := rotary.get(name.split(".")[-2]):
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2)
            tensor = tensor.reshape(entry["shape"])
        tensor = tensor.astype("<f2") if tensor.ndim == 2 else tensor
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor)


def main(folder, out):
    config, tokenizer, settings = (
        json.loads(Path(folder, f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(out, "llama")
    describe(writer, config, tokenizer, settings["chat_template"])
    add_tensors(writer, config, Path(folder, "model.safetensors").read_bytes())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
