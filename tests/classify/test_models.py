"""Every kind of model, each with its own preprocessing."""

import os
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from torch.testing import assert_close

from fsdg import FewShotClassifier, FsdgError, data
from fsdg.classify import DEFAULT_MODEL
from fsdg.classify.opening import open_encoder
from fsdg.classify.pretrained import DINOV2_SIZE
from fsdg.classify.reference import reference_rows
from fsdg.data.loading import originals
from fsdg.evaluation.scoring import embed
from fsdg.hardware import Hardware
from fsdg.runs.methods import METHODS
from fsdg.runs.recording import recorded_models
from tests.classify.pictures import labelled, picture, save

EXACT = Hardware.choose("cpu", "float32")
QUERIES, TRUTH = labelled((2, 2, 2), seed=1)
MODELS = [(name, {}) for name in METHODS if not name.endswith(("+FT", "+LFT", "+ATA"))]
LEAKS = [("MAML", {"query_statistics": True}), ("RelationNet", {"query_statistics": True})]


def features(encoder, images):
    return encoder.features(next(encoder.chunks(images, encoder.prepare)), {}, int)


@pytest.mark.parametrize(("name", "options"), [*MODELS, *LEAKS, ("GNN", {"label_leak": True})], ids=str)
def test_every_method_takes_any_classes_and_shots_and_scores_each_query_alone(smoke, name, options):
    run = smoke("dsl", image_size=16, validation_episodes=1).train(name, steps=0, **options)
    for shots in ((1, 1), (1, 3, 2)):
        fitted = FewShotClassifier(run).fit(*labelled(shots))
        together = fitted.predict_proba(QUERIES)
        assert together.shape == (6, len(shots))
        assert_allclose(fitted.predict_proba(QUERIES[4:5]), together[4:5], atol=1e-4)
    if fitted.report_.head == "nearest centroids":  # an untrained head of its own may get colours wrong
        assert fitted.predict(QUERIES).tolist() == TRUTH


@pytest.mark.parametrize("name", ["FUM", "FEAT"])
def test_a_run_scores_with_its_own_head(smoke, name):
    run = smoke(image_size=16).train(name)
    images, labels = labelled((1, 1, 1))
    found = (
        FewShotClassifier(run, precision="float32", device="cpu").fit(images, labels).predict_proba(QUERIES)
    )
    support, queries = (features(open_encoder(run, EXACT), each)[None] for each in (images, QUERIES))
    with torch.no_grad():
        expected = run.model().head(support, torch.arange(3)[None], queries, 3)[0].softmax(1)
    assert_allclose(found, expected, atol=1e-5)


def test_a_runs_features_are_those_of_the_study(run, tmp_path):
    for seed, size in enumerate([(40, 30), (16, 16), (18, 18), (5, 90), (1300, 1100)]):
        save(picture("red", seed, size), tmp_path / "class" / f"{seed}.jpg")
    images, rows = data.load(str(tmp_path), "all", 16), np.arange(5)
    encoder, files = open_encoder(run, EXACT), data.image_files(tmp_path)
    assert_array_equal(next(encoder.chunks(files, encoder.prepare)), images.pixels(rows))
    assert_close(features(encoder, files), embed(run.model(), images, rows, EXACT))


def test_a_run_is_found_by_its_name_and_by_its_folder(run):
    results = run.folder.path.parents[1]
    for model in (run.name, run.folder.path, str(run.folder.path)):
        assert open_encoder(model, EXACT, results).identity == run.record["weights"]


# FUM without its updates ships for a figure. Its own head takes these reds for green.
@pytest.mark.parametrize("name", [name for name in recorded_models() if "update=False" not in name])
def test_a_recorded_model_tells_colours_apart(name):
    assert FewShotClassifier(name).fit(*labelled((1, 2, 3))).predict(QUERIES).tolist() == TRUTH


def test_the_offline_model_does_not_crowd_out_a_class_of_one_image():
    digits = data.load("digits", "all", 32)
    lone, many = digits.members[:2]
    support = np.concatenate([lone[:1], many[::6][:20]])
    fitted = FewShotClassifier("Ours").fit(digits.pixels(support), digits.labels[support])
    for queries in (lone[1::6], many[1::6]):
        assert fitted.score(digits.pixels(queries), digits.labels[queries]) > 0.6


def test_a_timm_model_has_timms_preprocessing(timm_folder):
    folder = timm_folder()
    model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        expected = model(torch.stack(list(map(transform, QUERIES))))
    for name in (folder, f"local-dir:{folder}"):
        assert_close(features(open_encoder(name, EXACT), QUERIES), expected, atol=1e-4, rtol=1e-4)
    assert FewShotClassifier(folder).fit(*labelled((1, 2, 3))).predict(QUERIES).tolist() == TRUTH


def test_dinov2_runs_at_the_smaller_size(timm_folder):
    folder = timm_folder(DEFAULT_MODEL, depth=1, embed_dim=12, init_values=1.0)
    model = timm.create_model(f"local-dir:{folder}", pretrained=True, img_size=DINOV2_SIZE).eval()
    encoder = open_encoder(folder, EXACT)
    with torch.no_grad():
        expected = model(encoder.inputs([encoder.prepare(QUERIES[0])]))
    assert_close(features(encoder, QUERIES[:1]), expected, atol=1e-4, rtol=1e-4)
    assert_close(
        features(open_encoder(folder, Hardware.choose("cpu", "bfloat16")), QUERIES[:1]),
        expected,
        atol=0.1,
        rtol=0,
    )


def test_a_thin_strip_is_cropped_before_it_is_enlarged(timm_folder):
    strip = Image.new("RGB", (1_000_000, 1), "red")
    strip.paste("blue", (499_990, 0, 500_010, 1))
    assert (open_encoder(timm_folder(), EXACT).prepare(strip) == (0, 0, 255)).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("resnet18.a1_in1", "Unknown model .* Did you mean 'resnet18.a1_in1k'"),
        ("no/such/folder", "Unknown model .* a finished run"),
        ("local-dir:no/such/folder", "Cannot load .* config.json"),
        (3, "`model` must be"),
    ],
)
def test_a_model_that_is_none_is_named(model, message):
    with pytest.raises(FsdgError, match=message):
        FewShotClassifier(model).fit(*labelled())


def test_with_no_network_the_error_names_a_model_that_works(folders, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "fsdg.cli", "classify", *folders]
    ended = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True, check=False)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (1, 1)
    assert DEFAULT_MODEL in ended.stderr
    assert f'--model "{next(iter(recorded_models()))}"' in ended.stderr
    assert not (tmp_path / "predictions.csv").exists()


def test_reference_rows_are_on_the_studys_episodes(smoke):
    study = smoke(image_size=16, episodes=20, precision="float32")
    run = study.train("ProtoNet")
    for row, shots in zip(reference_rows(study, run.name, "chalk"), (1, 5), strict=True):
        expected = study.score(run, "chalk", shots=shots).row
        assert row == {"encoder": run.name} | {
            name: expected[name] for name in ("target", "shots", "episodes", "accuracy", "ci95")
        }


@pytest.mark.parametrize("split", ["all", "val"])
def test_reference_rows_read_the_files_behind_the_episodes(run, tmp_path, split):
    for number in range(18):  # with duplicates, which the study leaves out
        save(picture("red", number - (number % 3 == 1)), tmp_path / f"class {number // 3}" / f"{number}.png")
    images, encoder = data.load(str(tmp_path), split, 16), open_encoder(run, EXACT)
    rows = np.arange(1, len(images))
    assert_array_equal(
        next(encoder.chunks(originals(images, rows, None), encoder.prepare)), images.pixels(rows)
    )
