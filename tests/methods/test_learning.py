"""Each method beats itself as it was before its first step, on the same episodes of unseen glyphs."""

import pytest

from fsdg import Study

SETTINGS = {
    "image_size": 16,
    "ways": 3,
    "shots": 2,
    "queries": 3,
    "target": "print",
    "episodes": 120,
    "validation_episodes": 20,
    "test_queries": 5,
    "device": "cpu",
}
FAST = {"learning_rate": 0.003}
FROZEN = FAST | {"frozen": True}
ONE_INNER_STEP = FAST | {"inner_steps": 1, "inner_rate": 0.1}
SMALL_BATCHES = {"domains": "neon,stamp", "batch_classes": 8, "batch_images": 2}

FROM_SCRATCH = [
    ("ProtoNet", 80, {}),
    ("MatchingNet", 120, {}),
    ("RelationNet", 200, {}),
    ("RelationNet", 150, {"cross_entropy": True, "query_statistics": True}),
    ("FEAT", 150, {}),
    ("FUM(2)", 250, FAST | {"image_size": 32}),
    ("TCN", 200, {"width": 16}),
    ("TPN", 100, {"image_size": 32, "neighbours": 5}),
    ("MAML", 70, ONE_INNER_STEP),
    ("Baseline", 150, {}),
    ("Baseline++", 150, {}),
    ("NSAE", 150, {"redraw_steps": 1, "classify_steps": 1}),
    ("single", 150, SMALL_BATCHES),
    ("domain-mix", 120, SMALL_BATCHES),
    ("domain-switch", 120, SMALL_BATCHES),
    ("DSL", 120, SMALL_BATCHES),
    ("DSL", 120, SMALL_BATCHES | {"divergence": "full", "teacher_rounds": 2, "head_a_domain": True}),
    ("MatchingNet+FT", 200, {}),
    ("MatchingNet+LFT", 240, {"domains": "neon"}),
    ("RelationNet+ATA", 300, {"ascent_steps": 1, "cross_entropy": True}),
]
# From scratch these sit at chance for hundreds of steps. Their untrained selves get the trained encoder too.
FROM_A_TRAINED_ENCODER = [
    ("FUM(2,2,2)", 150, FROZEN),
    ("FUM(2)", 150, FROZEN | {"update": False}),
    ("FUM(2)", 150, FROZEN | {"forget": False}),
    ("FUM(2)", 150, FROZEN | {"dimension": 6}),
    ("FUM(4)", 150, FROZEN | {"dilation": 2}),
    ("GNN", 1300, {}),
]
CASES = [(*case, False) for case in FROM_SCRATCH] + [(*case, True) for case in FROM_A_TRAINED_ENCODER]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study("smoke", results=tmp_path_factory.mktemp("results"), **SETTINGS)


@pytest.mark.parametrize(
    ("name", "steps", "options", "pretrained"), CASES, ids=["-".join([case[0], *case[2]]) for case in CASES]
)
def test_it_beats_its_untrained_self(study, name, steps, options, pretrained):
    pretrain = None
    if pretrained:
        size, length = (16, 1200) if name == "GNN" else (32, 400)  # the GNN's long run needs cheap images
        options = options | {"image_size": size}
        pretrain = study.configure(study.configure("Baseline", image_size=size), steps=length, epoch=length)
    epoch = 30 if name.endswith("LFT") else steps  # LFT trains on one source an epoch
    config = study.configure(study.configure(name, **options), pretrain=pretrain, epoch=epoch)
    trained, untrained = (study.score(study.train(config, steps=count), shots=2) for count in (steps, 0))
    assert (trained - untrained).low > 2
