"""Images whose patches pass through an encoder. A small function stands in for a real model."""

import pickle
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import suffice
from suffice import InputError
from suffice.cli.app import run
from suffice.io import images as image_files
from suffice.labelled.spaces import encoded
from suffice.labelled.spaces.encoded import EncodedSpace

pytestmark = pytest.mark.brief_fits


def colours(patches):
    """Each channel's mean and spread, on a scale of 0 to 1."""
    flat = patches.reshape(len(patches), -1, 3) / patches.max(initial=255)
    return np.hstack([flat.mean(axis=1), flat.std(axis=1)])


def pictures(count, seed=0):
    """Noise, whose patch at (8, 16) is red or blue by the class. The last patches are cut short."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 160, (count, 30, 32, 3), dtype=np.uint8), rng.integers(2, size=count)
    X[np.arange(count), 8:16, 16:24, 2 * y] += 90
    return X, np.array(["red", "blue"])[y]


@pytest.fixture(scope="module")
def explainer():
    return suffice.SequentialExplainer(2, encoder=colours, effort=0.3).fit(*pictures(300))


def test_the_telling_patch_is_found(explainer):
    X, y = pictures(100, 1)
    assert len(explainer.features_) == 16
    assert explainer.select(X)[:, 8:16, 16:24].all()
    assert explainer.score(X, y) > 0.95
    reveal = next(r for r in explainer.explain(X)[0].reveals if r.feature == "patch(8, 16)")
    assert reveal.value == pytest.approx(X[0, 8:16, 16:24].mean())


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), budget=st.sampled_from([1, 2, 5]))
def test_hidden_pixels_change_no_mask_and_no_prediction(explainer, seed, budget):
    explainer, X = explainer.with_budget(budget), pictures(8, seed)[0]
    masks = explainer.select(X)
    other = np.where(masks[..., None], X, 255 - pictures(8, seed + 1)[0])
    assert (other != X).any(axis=(1, 2, 3)).all()
    np.testing.assert_array_equal(explainer.select(other), masks)
    np.testing.assert_array_equal(explainer.predict_proba(other), explainer.predict_proba(X))


def test_realx_and_evalx_read_vectors_too():
    (X, y), (new, truth) = pictures(300), pictures(100, 1)
    selector = suffice.RealX(1, encoder=colours, effort=0.3).fit(X, y)
    masks = selector.select(new)
    assert masks[:, 8, 16].mean() > 0.9
    evaluator = suffice.EvalX(encoder=colours, effort=0.3).fit(X, y)
    assert (evaluator.predict(new, masks) == truth).mean() > 0.9
    assert (evaluator.predict(new, ~masks) == truth).mean() < 0.7


def test_a_saliency_map_is_summed_into_patches_and_audited_against_a_model():
    X = pictures(200)[0]
    saliency = np.zeros(X.shape[:3])
    saliency[:, 8:16, 16:24], saliency[:, 0, 0] = 0.1, 3  # The patch has more than the one pixel.

    def model(images):
        return images[:, 8:16, 16:24].mean(axis=(1, 2)).argmax(axis=1) == 0

    result = suffice.audit(X, None, saliency, top_k=1, model=model, encoder=colours, effort=0.2)
    assert result.usage["patch(8, 16)"] == 1
    assert result.score > 0.95 > result.random_score


def test_a_file_holds_no_function_and_refuses_another(explainer, tmp_path):
    X, path = pictures(5, 2)[0], tmp_path / "model.suffice"
    suffice.save(explainer, path)
    loaded = suffice.load(path, encoder=colours)
    np.testing.assert_array_equal(loaded.predict_proba(X), explainer.predict_proba(X))
    with pytest.raises(InputError, match=r"suffice.load\(path, encoder="):
        suffice.load(path).predict(X)
    for other in (lambda patches: colours(patches) ** 2), (lambda patches: colours(patches)[:, 1:]):
        with pytest.raises(InputError, match="other vectors than in fitting"):
            suffice.load(path, encoder=other).predict(X)


def test_a_pickle_holds_no_vector_of_an_image(explainer):
    remembered = next(iter(explainer.space_.encoder._remembered.values()))
    assert remembered.tobytes() not in pickle.dumps(explainer.space_.encoder)


def test_pixels_on_another_scale_are_refused(explainer):
    with pytest.raises(InputError, match="Put them on that scale"):
        explainer.predict(pictures(3)[0] / 255)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (lambda patches: colours(patches) - colours(patches).mean(axis=0), "would show through"),
        (lambda patches: colours(patches)[0], "a vector of numbers for each"),
        (lambda patches: colours(patches) * np.nan, "missing or infinite"),
        (lambda patches: np.ones((len(patches), 2)), "the same vector"),
        (3, "name or folder"),
    ],
)
def test_a_bad_encoder_is_refused(encoder, message):
    with pytest.raises(InputError, match=message):
        suffice.EvalX(encoder=encoder).fit(*pictures(20))


def test_a_table_takes_no_encoder():
    with pytest.raises(InputError, match="encoder does not apply to a table"):
        suffice.EvalX(encoder=colours).fit(np.eye(20), [0, 1] * 10)


def test_a_name_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"\[pretrained\]"):
        suffice.EvalX(encoder="facebook/dinov2-small").fit(*pictures(20))


def write_folder(folder, X, y):
    for k, (image, label) in enumerate(zip(X, y, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / label / f"{k}.png")
    return str(folder)


def test_the_command_encodes_each_patch_once_and_holds_few_pixels(tmp_path, monkeypatch, capsys):
    counts, held, as_array = [], [], image_files.LazyImages.__array__

    def pretrained(patches):
        counts.append(len(patches))
        return colours(255 * patches)

    def counting(self, *given, **named):
        held.append(len(self))
        return as_array(self, *given, **named)

    monkeypatch.setattr(encoded, "PretrainedModel", lambda name: pretrained)
    monkeypatch.setattr(image_files.LazyImages, "__array__", counting)
    monkeypatch.setattr("suffice.data.images._BATCH_VALUES", 50_000)
    train, test = (write_folder(tmp_path / str(n), *pictures(n, n)) for n in (200, 60))
    model, page, rows = (str(tmp_path / name) for name in ("m.suffice", "r.html", "rows.csv"))
    options = "--encoder", "some/model", "--budget", "2", "--effort", "0.2", "--save", model
    assert run(["explain", train, "--test", test, *options, "--report", page, "-o", rows]) == 0
    assert "patches an image predict the class with AUROC 1.000" in capsys.readouterr().out
    assert sum(counts) == 16 * 260 + 6  # The trial has four patches, and two of them again.
    assert max(held) <= 48  # The report's photographs.
    assert suffice.load(model).encoder == "some/model"
    assert run(["apply", model, test, "-o", rows]) == 0
    found = suffice.read_table(rows)
    assert (found["image"].str.split("/").list[0] == found["prediction"]).mean() > 0.9


def test_photographs_that_teach_nothing_get_the_command_with_an_encoder(tmp_path, capsys):
    X = np.random.default_rng(0).integers(0, 255, (120, 40, 40), dtype=np.uint8)
    train, test = (write_folder(tmp_path / str(k), X[k::2], ["a", "b"] * 30) for k in (0, 1))
    options = "--test", test, "--budget", "2", "--effort", "0.02"
    assert run(["explain", train, *options, "--image-size", "32x32", "--patch-size", "16"]) == 0
    lead, _, rest = capsys.readouterr().out.partition("\n  suffice ")
    assert lead.startswith("The built-in network learns little")
    wanted = f"explain {train} --test {test} --budget 2.0 --encoder facebook/dinov2-small"
    assert rest.splitlines()[0] == wanted


@pytest.mark.slow
@pytest.mark.pretrained
@pytest.mark.parametrize("name", ["facebook/dinov2-small", "microsoft/resnet-50"])
def test_a_real_model_gives_a_patch_the_same_vector_in_any_image(name):
    X = pictures(12)[0]
    X[1, :8, :8] = X[0, :8, :8]
    values = EncodedSpace.fit(X, None, None, name).encode(X).reshape(12, 16, -1)
    np.testing.assert_allclose(values[0, 0], values[1, 0], atol=1e-2)
    assert not np.allclose(values[0, 1], values[1, 1], atol=0.1)


@pytest.mark.slow
@pytest.mark.pretrained
def test_what_is_no_image_model_is_refused(tmp_path):
    for name in tmp_path, "distilbert/distilbert-base-uncased-finetuned-sst-2-english":
        with pytest.raises(InputError, match="cannot be loaded"):
            EncodedSpace.fit(pictures(12)[0], None, None, name)
