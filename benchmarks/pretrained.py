"""Photographs through a pretrained encoder, and the words that a language model confirms."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from scipy.special import logit

import suffice
from benchmarks.common import cell, parser, print_table, run_parts, timed
from suffice.neural.pretrained import PretrainedModel

ENCODER = "facebook/dinov2-small"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CATS, DOGS = slice(281, 286), slice(151, 269)


def remembered(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Let several estimators share the outputs of a slow function of a batch."""
    known = {}

    def call(batch: Any) -> Any:
        keys = [hash(row.tobytes()) for row in batch]
        if new := [k for k, key in enumerate(keys) if key not in known]:
            known.update(zip([keys[k] for k in new], function(batch[new]), strict=True))
        return np.array([known[key] for key in keys])

    return call


@cache
def encoded_pets(data: Path) -> tuple[Any, Callable[[Any], Any], float]:
    """Return all photographs, an encoder that knows their patches, and its CPU seconds."""
    images = np.concatenate([suffice.read_images(data / "pets" / p)[0] for p in ("train", "test")])
    model = PretrainedModel(ENCODER)
    encoder = remembered(lambda patches: model(patches / np.float32(255)))
    patches = images.reshape(-1, 4, 56, 4, 56, 3).swapaxes(2, 3).reshape(-1, 56, 56, 3)
    batches = np.split(patches, range(128, len(patches), 128))
    return images, encoder, timed(lambda: [*map(encoder, batches)], time.process_time)[1]


def leak_of(result: Any) -> str:
    low, high = result.leak_interval
    return f"{result.leak:.3f} ({low:.3f} to {high:.3f}), {result.verdict.replace('_', ' ')}"


def photographs(data: Path) -> None:
    """Run the whole command, and compare its time with that of encoding alone."""

    def run() -> dict[str, Any]:
        command = [sys.executable, "-m", "suffice", "explain", data / "pets" / "train", "--json"]
        command += ["--test", data / "pets" / "test", "--encoder", ENCODER, "--budget", "3"]
        found = json.loads(subprocess.check_output(command))
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return found | {"seconds": used.ru_utime + used.ru_stime, "GB": used.ru_maxrss / 2**20}

    found = cell("pretrained/command", run)
    encoding = cell("pretrained/encoding", lambda: encoded_pets(data)[2])
    names = {"prediction": "our predictions", "fixed": "best fixed three"}
    names |= {"random": "as many random", "full": "all sixteen"}
    rows = [
        [name, "{:.3f} ({:.3f} to {:.3f})".format(found[f"{key}_score"], *found[f"{key}_interval"])]
        for key, name in names.items()
    ]
    print_table("Cats and dogs", ["patches", "AUROC"], rows)
    print(
        f"\n{found['mean_features']:.2f} patches give an accuracy of "
        f"{found['decisions']['accuracy']:.1%}. {found['fixed_finding']} The command takes "
        f"{found['seconds']:.0f} CPU s and {found['GB']:.1f} GB, and encoding {encoding:.0f} s."
    )


def saliency(data: Path) -> None:
    """Audit Grad-CAM of a ResNet's choice between cat and dog, beside our masks."""
    images, encoder, _ = encoded_pets(data)
    network = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    mean, deviation = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])

    @remembered
    def odds_and_map(batch: Any) -> Any:
        pixels = torch.tensor(((batch / np.float32(255) - mean) / deviation).transpose(0, 3, 1, 2))
        with torch.no_grad():
            states = network.eval().resnet(pixels).last_hidden_state
        logits = network.classifier(states.requires_grad_().mean(dim=(2, 3), keepdim=True))
        odds = logits[:, DOGS].logsumexp(1) - logits[:, CATS].logsumexp(1)
        (slopes,) = torch.autograd.grad(odds.abs().sum(), states)
        maps = (slopes * states).sum(dim=1).relu()
        return torch.hstack([odds.sigmoid()[:, None], maps.flatten(1)]).detach().numpy()

    def model(batch: Any) -> Any:
        return odds_and_map(batch)[:, 0]

    to_fit, new = np.array_split(np.random.default_rng(0).permutation(images), 2)
    how = {"model": model, "encoder": encoder, "task": "classification"}
    explainer = suffice.SequentialExplainer(3, **how).fit(to_fit)
    results = {"sequential": suffice.audit(new, None, explainer)}
    maps = odds_and_map(new)[:, 1:].reshape(-1, 7, 7).repeat(32, axis=1).repeat(32, axis=2)
    results["Grad-CAM's top three"] = suffice.audit(new, None, maps, top_k=3, **how)
    rows = (
        [name, f"{r.mean_features:.1f}", f"{r.score:.3f}", f"{r.random_score:.3f}", leak_of(r)]
        for name, r in results.items()
    )
    print_table("A ResNet's decisions", ["masks", "patches", "eAUROC", "random", "leak"], rows)


class Sentiment:
    """DistilBERT, which remembers its outputs and lists what it is ``asked``."""

    classes_ = ("negative", "positive")

    def __init__(self) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(SENTIMENT)
        self._network = transformers.AutoModelForSequenceClassification.from_pretrained(SENTIMENT)
        self._known: dict[str, Any] = {}
        self.asked: list[str] = []

    @torch.inference_mode()
    def predict_proba(self, sentences: Sequence[str]) -> Any:
        self.asked += sentences
        new = sorted(set(sentences) - self._known.keys(), key=len)
        for start in range(0, len(new), 32):
            tokens = self._tokenizer(new[start : start + 32], padding=True, return_tensors="pt")
            chances = self._network(**tokens).logits.double().softmax(dim=1).numpy()
            self._known.update(zip(new[start:], chances, strict=False))
        return np.array([self._known[sentence] for sentence in sentences])


def by_occlusion(model: Sentiment, words: list[str], count: int, width: int) -> Any:
    """Mark the words whose removal most lowers the log odds of the model's decision."""
    texts = [" ".join(words[:j] + words[j + 1 :]) for j in range(len(words) + 1)]
    odds = logit(model.predict_proba(texts)[:, 1])
    return np.isin(np.arange(width), np.argsort(np.sign(odds[-1]) * odds[:-1])[:count])


def sentences(data: Path) -> None:
    """Explain DistilBERT on SST-2, and audit the top words by occlusion at the same sizes."""
    to_fit, new = (
        suffice.read_table(data / "tables" / f"sst2_{part}.tsv")[:, 0].to_list()
        for part in ("train", "dev")
    )
    model = Sentiment()
    model.predict_proba(to_fit)
    explainer, calls = suffice.RealX(4, model=model).fit(to_fit), []
    explanation = explainer.explain(new)
    for sentence in new:
        model.asked.clear()
        explainer.explain([sentence])
        calls.append(len(model.asked))
    ours, words = explanation.masks, explainer.space_.words(new)
    pairs = zip(words, ours.sum(axis=1), strict=True)
    masks = {
        "confirmed": ours,
        "before any is added": explainer._feature_masks(explainer._encode(new)),
        "top by occlusion": np.array([by_occlusion(model, *p, ours.shape[1]) for p in pairs]),
    }
    results = {name: suffice.audit(new, None, each, model=model) for name, each in masks.items()}
    rows = (
        [name, f"{r.mean_features:.1f}", f"{r.kept:.1%}", f"{r.random_kept:.1%}", leak_of(r)]
        for name, r in results.items()
    )
    print_table("SST-2", ["words", "a sentence", "decision kept", "on random words", "leak"], rows)
    extended = np.mean(explanation.stops == "extended")
    print(f"\n{extended:.0%} are extended. Calls: {np.mean(calls):.1f}, and at most {max(calls)}.")
    probes = ["The service was dreadful and the food inedible", "not good", "It is not bad at all"]
    for row in explainer.explain(probes):
        print(row.decision, "from", [reveal.value for reveal in row.reveals])


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of docs/benchmarks/pretrained.md."""
    run_parts((photographs, saliency, sentences), parser(__doc__), argv)


if __name__ == "__main__":
    main()
