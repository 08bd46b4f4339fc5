"""The work that is timed."""

from dataclasses import dataclass

DOMAINS = ("cars", "flowers", "dogs")  # DSL's switching domains, with CUB held out


@dataclass(frozen=True)
class Case:
    work: str  # the function that sets it up, in baselines.py and in ours.py
    baseline: str | None = None
    method: str = "ProtoNet"
    protocol: str = "fum"
    backbone: str = "conv4"
    ways: int = 5
    shots: int = 1
    image_size: int = 84
    episodes: int = 600
    sample: int | None = None  # episodes that the baseline is timed on, if not all
    repeats: int = 15


_DSL = {"protocol": "dsl", "backbone": "resnet10"}
SPEED = {
    "protonet_train": Case("train", "easyfsl"),
    "fum_train": Case("train", "plain", "FUM(2,2)"),
    "dsl_train": Case("train", "plain", "DSL", **_DSL),
    "protonet_eval": Case("score_images", "easyfsl", shots=5, repeats=3),
    "fum_eval": Case("score_features", "plain", "FUM(2,2)", shots=5, sample=30, repeats=3),
    "linear_eval": Case(
        "score_features", "plain", "DSL", **_DSL, shots=5, episodes=1000, sample=20, repeats=3
    ),
}
WIDE = {
    "protonet_train_20way": Case("train", "easyfsl", ways=20, repeats=3),
    "protonet_train_20shot": Case("train", "easyfsl", shots=20, repeats=3),
    "protonet_train_224px": Case("train", "easyfsl", image_size=224, repeats=2),
    "fum_train_20way": Case("train", "plain", "FUM(2,2)", ways=20, repeats=2),
    "fum222_train": Case("train", "plain", "FUM(2,2,2)", repeats=3),
    "fum6464_train": Case("train", "plain", "FUM(64,64)", repeats=2),
    "dsl_train_224px": Case("train", "plain", "DSL", **_DSL, image_size=224, repeats=2),
    "fum_eval_20way": Case("score_features", "plain", "FUM(2,2)", ways=20, episodes=10, sample=1, repeats=2),
    "fum222_eval": Case("score_features", "plain", "FUM(2,2,2)", shots=5, episodes=50, sample=5, repeats=3),
    "fum6464_eval": Case("score_features", "plain", "FUM(64,64)", shots=5, episodes=5, sample=1, repeats=2),
    "linear_eval_20way": Case(
        "score_features", "plain", "DSL", **_DSL, ways=20, shots=5, sample=3, repeats=2
    ),
    "linear_eval_20shot": Case("score_features", "plain", "DSL", **_DSL, shots=20, sample=3, repeats=2),
    "protonet_eval_600": Case("score_images", shots=5, repeats=1),
    "protonet_eval_10000": Case("score_images", shots=5, episodes=10_000, repeats=1),
    "cache_6000": Case("build_cache", episodes=6_000, repeats=1),
    "cache_60000": Case("build_cache", episodes=60_000, repeats=1),
    "list_command": Case("list_command", repeats=5),
    "rerun_02_fum": Case("rerun_notebook", method="02_fum", repeats=1),
    "rerun_03_dsl": Case("rerun_notebook", method="03_dsl", repeats=1),
}
CASES = SPEED | WIDE
