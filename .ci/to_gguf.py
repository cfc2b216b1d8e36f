"""Converts SmolLM2 from the Hub's layout to 8-bit GGUF, without PyTorch: to_gguf.py FOLDER OUT.gguf"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors

Q8 = gguf.GGMLQuantizationType.Q8_0


def describe(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    for add, key in (
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"]}
    ids = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[n] for n in ids])
    writer.add_token_types([gguf.TokenType.CONTROL if n in control else gguf.TokenType.NORMAL for n in ids])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def pair_up(weight, head_size):
    """The Hub's layout rotates row i of a head with row i + head_size / 2; llama.cpp rotates neighbours."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    return weight.reshape(-1, head_size, weight.shape[1])[:, within_head].reshape(weight.shape)


def add_weights(writer, folder, config):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in sorted(safetensors.deserialize((folder / "model.safetensors").read_bytes())):
        stored = np.frombuffer(tensor["data"], np.uint8)
        weight = gguf.dequantize(stored, gguf.GGMLQuantizationType[tensor["dtype"]]).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = pair_up(weight, config["hidden_size"] // config["num_attention_heads"])
        target = names[name.removesuffix(".weight")] + ".weight"
        if weight.ndim == 1:
            writer.add_tensor(target, weight)
        else:
            writer.add_tensor(target, gguf.quantize(weight, Q8), raw_dtype=Q8)


def main(folder, out):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    describe(writer, config)
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
