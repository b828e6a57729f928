"""Records what transformers and PEFT compute, for test/models/replay.js to compare.

Usage: python scripts/record-models.py tiny        makes small random models, for `npm test`
       python scripts/record-models.py published   downloads real ones, for `npm run test:models`

It needs transformers and peft.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import peft
import tokenizers
import torch
import transformers as hf

FIXTURES = Path(__file__).parent.parent / "test" / "fixtures" / "models"
SAMPLES = 12
STEPS = 3
TEXTS = ["The capital of France is", "Héllo, wörld ! It isn't 42°C  in 東京 🙂, so we walk to the"]
PAIRS = ["Paris is a city on the Seine, and its people eat a lot of bread.", "No."]


def rounded(numbers):
    return [float(f"{it:.7g}") for it in numbers]


def sampled(tensor, mask):
    """A few elements from all over, but none at a padded position."""
    places = torch.arange(tensor.numel()).view(tensor.shape)
    places = (places[mask.bool()] if tensor.dim() == 3 else places).flatten()
    at = places[torch.linspace(0, len(places) - 1, SAMPLES, dtype=torch.float64).long()]
    return {"shape": list(tensor.shape), "at": at.tolist(), "values": rounded(tensor.flatten()[at].tolist())}


def padded(rows, side, pad=0):
    longest = max(map(len, rows))
    fill = lambda row, it: row + [it] * (longest - len(row)) if side == "right" else [it] * (longest - len(row)) + row
    return {
        "input_ids": torch.tensor([fill(row, pad) for row in rows]),
        "attention_mask": torch.tensor([fill([1] * len(row), 0) for row in rows]),
    }


def images(shape):
    """Smooth waves, which replay.js makes too."""
    steps = torch.arange(torch.Size(shape).numel(), dtype=torch.float64)
    return (steps * 0.37).sin().mul((steps * 0.011).cos()).float().view(shape)


def spelled(inputs):
    names = {"input_ids": "ids", "attention_mask": "attentionMask", "token_type_ids": "tokenTypeIds"}
    plain = {names.get(name, name): it.tolist() for name, it in inputs.items() if name != "pixel_values"}
    return {**plain, "images": list(inputs["pixel_values"].shape)} if "pixel_values" in inputs else plain


def losses(model, inputs, lr, trains):
    """SGD, mostly in evaluation mode: dropout draws other numbers here, and under the statistics of
    a small batch a deep ResNet's losses depend even on PyTorch's number of threads."""
    model.train(trains)
    optimizer = torch.optim.SGD([it for it in model.parameters() if it.requires_grad], lr=lr)
    found = []
    for _ in range(STEPS):
        output = model(**inputs)
        loss = output.loss if "labels" in inputs else output.last_hidden_state[:, 0, 0].square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        found.append(loss.item())
    return {"lr": lr, **({"trains": True} if trains else {}), "losses": rounded(found)}


def generated(model, prompts, count, pad):
    """Greedy runs: plain, with a penalty, and with a token that ends the first row early."""
    inputs = padded(prompts, "left", pad)
    run = lambda **more: model.generate(**inputs, max_new_tokens=count, do_sample=False, pad_token_id=pad, **more)
    plain = run()
    end = plain[0, inputs["input_ids"].shape[1] + 1].item()
    runs = [({}, plain), ({"repetitionPenalty": 1.5}, run(repetition_penalty=1.5)), ({"eosTokenId": end}, run(eos_token_id=end))]
    shared = {"maxNewTokens": count, "padTokenId": pad}
    return {**spelled(inputs), "runs": [{"options": {**shared, **it}, "tokens": ids.tolist()} for it, ids in runs]}


def record(source, inputs, *, config=None, adapters=None, prompts=None, new_tokens=8, lr=0.01, trains=False):
    """One case. `config` overrides settings in a copy of the folder."""
    case = {"source": source, "config": config, "adapters": adapters, "inputs": spelled(inputs)}
    with tempfile.TemporaryDirectory() as copy:
        if (FIXTURES / source).is_dir():
            source = shutil.copytree(FIXTURES / source, copy, dirs_exist_ok=True)
            file = Path(copy, "config.json")
            file.write_text(json.dumps({**json.loads(file.read_text()), **(config or {})}))
        architecture = hf.AutoConfig.from_pretrained(source).architectures[0]
        model = getattr(hf, architecture).from_pretrained(source, dtype=torch.float32)
        if adapters:
            model = peft.PeftModel.from_pretrained(model, FIXTURES / adapters, is_trainable=True).eval()
        with torch.no_grad():
            output = model(**inputs)
        names = {"logits": "logits", "last_hidden_state": "lastHiddenState", "pooler_output": "poolerOutput"}
        mask = inputs.get("attention_mask")
        case["outputs"] = {ours: sampled(output[name], mask) for name, ours in names.items() if name in output}
        if prompts:
            case["generation"] = generated(model, prompts, new_tokens, 0)
        if lr:
            case["training"] = losses(model, inputs, lr, trains)
    return {name: it for name, it in case.items() if it is not None}


def record_tokenizer(source):
    tokenizer = hf.AutoTokenizer.from_pretrained(FIXTURES / source if (FIXTURES / source).is_dir() else source)
    rows = tokenizer(TEXTS)["input_ids"]
    cut = {limit: tokenizer(TEXTS, PAIRS, truncation=True, max_length=limit)["input_ids"] for limit in (10, 13, 200)}
    return {
        "source": source,
        "texts": TEXTS,
        "pairs": PAIRS,
        "ids": rows,
        "pairIds": cut,
        "decoded": [tokenizer.decode(it) for it in rows],
        "plain": [tokenizer.decode(it, skip_special_tokens=True) for it in rows],
        "special": {"eosTokenId": tokenizer.eos_token_id, "padTokenId": tokenizer.pad_token_id},
    }


def with_own_labels(inputs):
    return {**inputs, "labels": inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)}


def scrambled(model, parameters):
    """New models start with zeros and ones, which would hide a swapped or a missing weight."""
    with torch.no_grad():
        for parameter in parameters:
            parameter.add_(0.3 * torch.randn_like(parameter))
        for name, buffer in model.named_buffers():
            if "running" in name:
                buffer.add_(0.3 * torch.rand_like(buffer))
    return model


def make_model(name, architecture, dtype=torch.float32, **settings):
    kind = getattr(hf, architecture)
    model = kind(kind.config_class(**settings))
    scrambled(model, model.parameters()).to(dtype).save_pretrained(FIXTURES / name)


def make_pickled(name, source):
    """The format that came before safetensors."""
    model = hf.AutoModelForCausalLM.from_pretrained(FIXTURES / source)
    model.config.save_pretrained(FIXTURES / name)
    torch.save(model.state_dict(), FIXTURES / name / "pytorch_model.bin")


def make_adapters(name, source, **settings):
    architecture = hf.AutoConfig.from_pretrained(FIXTURES / source).architectures[0]
    model = getattr(hf, architecture).from_pretrained(FIXTURES / source, dtype=torch.float32)
    model.name_or_path = model.config._name_or_path = ""
    model = peft.get_peft_model(model, peft.LoraConfig(r=2, lora_alpha=3, **settings))
    trained = [it for it in model.parameters() if it.requires_grad]
    scrambled(torch.nn.Module(), trained)
    model.save_pretrained(FIXTURES / name, save_embedding_layers=False)
    (FIXTURES / name / "README.md").unlink()


def make_tokenizer(name):
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = "the is a of no it we to ##s ##n ##t ##o capital city paris hello world , . ! '".split()
    vocabulary = {word: i for i, word in enumerate(special + words)}
    hf.BertTokenizer(vocab=vocabulary, model_max_length=16).save_pretrained(FIXTURES / name)


def make_byte_tokenizer(name):
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {it: i for i, it in enumerate([*letters, "Ġt", "he", "Ġthe", "<|endoftext|>"])}
    merges = [("Ġ", "t"), ("h", "e"), ("Ġt", "he")]
    hf.GPT2Tokenizer(vocab=vocabulary, merges=merges).save_pretrained(FIXTURES / name)


def tiny():
    torch.manual_seed(0)
    for folder in filter(Path.is_dir, FIXTURES.glob("*")):
        shutil.rmtree(folder)
    gpt2 = dict(n_embd=8, n_head=2, n_layer=2, n_inner=12, n_positions=64, bos_token_id=259, eos_token_id=259)
    layers = dict(vocab_size=26, hidden_size=8, intermediate_size=12, num_hidden_layers=2, max_position_embeddings=16)
    llama = dict(layers, num_attention_heads=4, num_key_value_heads=2, head_dim=8, eos_token_id=[24, 25])
    bert = dict(layers, num_attention_heads=2)
    resnet = dict(embedding_size=4, hidden_sizes=[8, 12], depths=[2, 1], num_labels=3)
    make_model("gpt2", "GPT2LMHeadModel", vocab_size=260, **gpt2)
    make_model("llama", "LlamaForCausalLM", torch.bfloat16, tie_word_embeddings=True, pad_token_id=3, **llama)
    make_model("llama-untied", "LlamaForCausalLM", torch.float16, attention_bias=True, mlp_bias=True, **llama)
    make_model("llama-classifier", "LlamaForSequenceClassification", pad_token_id=0, num_labels=3, **llama)
    make_model("bert", "BertModel", **bert)
    make_model("bert-classifier", "BertForSequenceClassification", num_labels=3, **bert)
    make_model("bert-tagger", "BertForTokenClassification", num_labels=3, **bert)
    make_model("resnet", "ResNetForImageClassification", **resnet)
    make_model("resnet-basic", "ResNetModel", layer_type="basic", hidden_act="silu", downsample_in_first_stage=True, **resnet)
    make_adapters("gpt2-lora", "gpt2", task_type="CAUSAL_LM", fan_in_fan_out=True, target_modules=["c_attn", "c_proj"])
    make_adapters("llama-lora", "llama", task_type="CAUSAL_LM", use_rslora=True, target_modules=r".*\.1\..*_proj")
    make_adapters("bert-lora", "bert-classifier", task_type="SEQ_CLS")
    make_adapters("resnet-lora", "resnet", target_modules=["convolution"], modules_to_save=["classifier"])
    make_pickled("llama-pickled", "llama")
    make_tokenizer("bert")
    make_byte_tokenizer("gpt2")

    prompts = [[5, 3, 9, 14, 20, 7], [11, 6, 8]]
    batch = padded(prompts, "right")
    text, left = with_own_labels(batch), padded(prompts, "left")
    typed = {**batch, "token_type_ids": torch.tensor([[0, 0, 0, 1, 1, 1], [0, 1, 1, 0, 0, 0]])}
    labelled = lambda inputs, labels: {**inputs, "labels": torch.tensor(labels)}
    photos = {"pixel_values": images([2, 3, 30, 26])}
    scores = [[1.0, 0, 1], [0, 0, 1]]
    scalings = [
        {"type": "linear", "factor": 3.0},
        {"rope_type": "llama3", "factor": 4.0, "low_freq_factor": 0.5, "high_freq_factor": 4.0, "original_max_position_embeddings": 8},
        {"rope_type": "yarn", "factor": 2.0, "original_max_position_embeddings": 8, "beta_slow": 0.1},
    ]
    rope = lambda it: {"rope_parameters": None, "rope_theta": 20.0, "rope_scaling": it}
    dynamic = {**rope({"rope_type": "dynamic", "factor": 2.0}), "max_position_embeddings": 4}
    unusual = {"scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True, "activation_function": "relu"}
    models = [
        record("gpt2", text, prompts=prompts),
        record("gpt2", left, config=unusual, lr=0),
        record("gpt2", text, adapters="gpt2-lora", prompts=prompts),
        record("llama", text, prompts=prompts, new_tokens=14),
        record("llama", text, adapters="llama-lora"),
        record("llama-untied", text, prompts=prompts),
        *[record("llama-untied", left, config=rope(it), lr=0) for it in scalings],
        record("llama-untied", left, config=dynamic, lr=0),
        record("llama-classifier", labelled(batch, [2, 0])),
        record("llama-classifier", labelled(left, [2, 0])),
        record("bert", typed),
        record("bert-classifier", labelled(typed, [2, 0])),
        record("bert-classifier", labelled(batch, scores)),
        record("bert-classifier", labelled(batch, scores), config={"problem_type": "regression"}),
        record("bert-classifier", labelled(batch, [1, 2]), adapters="bert-lora"),
        record("bert-tagger", labelled(batch, [[0, 1, 2, 2, 1, 0], [1, 2, 0, -100, -100, -100]])),
        record("resnet", labelled(photos, [2, 0]), trains=True),
        record("resnet", photos, config={"downsample_in_bottleneck": True}, lr=0),
        record("resnet", labelled(photos, [2, 0]), adapters="resnet-lora", trains=True),
        record("resnet-basic", photos, lr=0),
    ]
    return models, [record_tokenizer("bert"), record_tokenizer("gpt2")]


def published():
    decoders = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
    encoder, ranker = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
    models = []
    for source in decoders:
        prompts = hf.AutoTokenizer.from_pretrained(source)(TEXTS)["input_ids"]
        models.append(record(source, with_own_labels(padded(prompts, "right")), prompts=prompts, new_tokens=16, lr=0.001))
    pairs = dict(hf.AutoTokenizer.from_pretrained(encoder)(TEXTS, PAIRS, padding=True, return_tensors="pt"))
    models += [
        record(encoder, pairs),
        record(ranker, {**pairs, "labels": torch.tensor([1.0, -1.0])}, lr=0.0001),
        record("microsoft/resnet-50", {"pixel_values": images([2, 3, 224, 224]), "labels": torch.tensor([281, 7])}, lr=1e-6),
    ]
    return models, [record_tokenizer(it) for it in [*decoders, encoder]]


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    name = sys.argv[1]
    lists = {"tiny": tiny, "published": published}[name]()
    lines = [",\n".join(json.dumps(it, separators=(",", ":")) for it in cases) for cases in lists]
    (FIXTURES / f"{name}.json").write_text('{"models":[\n%s\n],"tokenizers":[\n%s\n]}\n' % tuple(lines))
