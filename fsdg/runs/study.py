"""What a notebook talks to: ask for a run or a score, and get the stored one or a new one."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import save

from fsdg import data
from fsdg.data import ImageSet
from fsdg.data.augment import held
from fsdg.data.catalog import CATALOG
from fsdg.errors import unknown
from fsdg.evaluation import REVISION
from fsdg.evaluation.scoring import evaluate, require_head
from fsdg.files import digest, locked, replacing
from fsdg.hardware import Hardware
from fsdg.paths import results_folder
from fsdg.runs.building import build_scheme, settle
from fsdg.runs.config import RunConfig, Test
from fsdg.runs.planning import files_of, plan_run, plan_test
from fsdg.runs.profiles import SETTINGS, get_profile
from fsdg.runs.provenance import provenance, setup
from fsdg.runs.results import Run, Score
from fsdg.runs.scores_csv import add_score
from fsdg.runs.store import RunFolder, read_record, run_name, write_record
from fsdg.samplers import Episodes, EpisodeSampler
from fsdg.training.loop import train


class Sources(NamedTuple):
    bases: list[ImageSet]  # each source's base classes
    validation: ImageSet  # the first source's validation classes

    @property
    def seen(self) -> list[ImageSet]:
        return [*self.bases, self.validation]


class Study:
    """One profile, under the `protocol` of one paper ("fum" or "dsl"), with any of its fields overridden.

    `force` retrains each run once. It may also be a time, as `time.time()` gives it: runs that finished
    before then are retrained.
    """

    def __init__(
        self,
        profile: str = "demo",
        protocol: str = "fum",
        data_root: str | Path | None = None,
        results: str | Path | None = None,
        force: bool | float = False,
        **overrides: Any,
    ) -> None:
        self.profile = get_profile(profile, protocol).override(**overrides)
        self.data_root = Path(data_root).expanduser().resolve() if data_root else None
        self.results = results_folder(results)
        self.output = self.results / profile
        self.hardware = Hardware.choose(self.profile.device, self.profile.precision, self.profile.cuda_tuning)
        self._fresh_since = time.time() if force is True else float(force)
        self._loaded: dict[tuple[Any, ...], ImageSet] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A worker in another process reads the data itself."""
        return vars(self) | {"_loaded": None}

    def images(self, name: str, split: str, image_size: int | None = None, augment: bool = False) -> ImageSet:
        key = (name, split, image_size or self.profile.image_size, augment)
        loaded = {} if self._loaded is None else self._loaded
        if key not in loaded:
            loaded[key] = data.load(*key[:3], self.data_root, augment=augment)
        return loaded[key]

    @contextmanager
    def reading_data_once(self) -> Iterator[None]:
        """Within this block, a data set's files are checked for changes once, and not for every request."""
        outer, self._loaded = self._loaded, {} if self._loaded is None else self._loaded
        try:
            yield
        finally:
            self._loaded = outer

    def configure(self, method: str | type | RunConfig, **settings: Any) -> RunConfig:
        """The run that `train` would give. `settings` are profile fields, or options of the method."""
        if isinstance(method, RunConfig):
            structural = {name: settings.pop(name) for name in ("options", "pretrain") if name in settings}
            known = [name for name in vars(method) if name in SETTINGS and name != "source"]
            for name in settings.keys() - known:
                raise unknown("setting of a run", name, known)
            checked = self.profile.override(**settings)
            config = replace(method, **structural, **{name: getattr(checked, name) for name in settings})
        else:
            config = plan_run(self.profile, method, **settings)
        return settle(config, self._hardware(config))

    def check(self, config: RunConfig, targets: Iterable[str] = (), **settings: Any) -> None:
        """Raise now what `train` and `score` would raise later about the data or the settings."""
        tests = [plan_test(self.profile, config, target=target, **settings) for target in targets]
        for name in (*config.source, *(test.target for test in tests)):
            data.check(name, self.data_root)
        with self.reading_data_once():
            if config.pretrain:
                self.check(config.pretrain)
            build_scheme(config, self.sources(config).bases, self._hardware(config))
            self._validation(config)
            for test in tests:
                self.test_episodes(config, replace(test, episodes=1))

    def folder(self, config: RunConfig) -> RunFolder:
        fingerprints = [images.fingerprint for images in self.sources(config).seen]
        return RunFolder(self.results / "runs" / run_name(config.describe(), fingerprints))

    def stored(self, config: RunConfig) -> dict[str, Any] | None:
        """The record that `train` would return at once, or None. `config` is from `configure`."""
        folder = self.folder(config)
        record = folder.finished()
        # A checkpoint beside a finished run is of a forced one that was interrupted.
        if record is None or record["finished"] < self._fresh_since or folder.checkpoint.exists():
            return None
        return record

    def train(self, method: str | type | RunConfig, **settings: Any) -> Run:
        """The finished run. An interrupted one continues, and a stored one is returned."""
        config = self.configure(method, **settings)
        with self.reading_data_once():
            folder = self.folder(config)
            with locked(folder.record):
                record = self.stored(config) or self._train(config, folder)
        return Run(config, folder, record, self._hardware(config))

    def untrained(self, run: Run) -> Run:
        """The same model as it was before its first step."""
        return self.train(run.config, steps=0, pretrain=None)

    def score(self, run: Run, target: str | Test | None = None, **settings: Any) -> Score:
        """`run` on fixed episodes of `target`. `settings` are profile fields, `split` and `head`.

        A recorded model is scored afresh each time, and its score is not stored.
        """
        hardware = self._hardware(run.config, settings.get("precision") or run.hardware.precision)
        test = (
            target
            if isinstance(target, Test)
            else plan_test(self.profile, run.config, target=target, **settings)
        )
        with self.reading_data_once():
            images = self.test_images(run.config, test)
            name = digest([run.name, test.describe(), images.fingerprint, hardware.precision, REVISION])
            if run.recorded:
                return Score(run, {"name": name} | self._score(run, test, hardware))
            with locked(run.folder.score(name)):
                record = read_record(run.folder.score(name))
                if record is None or record["weights"] != run.record["weights"]:
                    record = write_record(
                        run.folder.score(name), {"name": name} | self._score(run, test, hardware)
                    )
        score = Score(run, record)
        add_score(self.output, {"profile": self.profile.name} | score.row, run.record["weights"])
        return score

    def test_images(self, config: RunConfig, test: Test) -> ImageSet:
        """The target, without any class or image that trained the model or, unless asked for, chose it."""
        sources = self.sources(config)
        if (test.target, test.split) == (config.source[0], "val"):
            return sources.validation
        images = self.images(test.target, test.split, config.image_size)
        leaking = test.split == "all" and test.target in CATALOG and CATALOG[test.target].keeps_shared_classes
        leaking &= files_of(test.target) not in map(files_of, config.source)
        return images if leaking else images.without(sources.seen)

    def test_episodes(self, config: RunConfig, test: Test) -> tuple[ImageSet, Episodes]:
        require_head(test.head)
        images = self.test_images(config, test)
        sampler = EpisodeSampler(images, test.ways, test.shots, test.queries, test.seed)
        return images, sampler.draw(range(test.episodes))

    def sources(self, config: RunConfig) -> Sources:
        for name in config.source:
            data.check(name, self.data_root)
        bases = [self.images(name, "base", config.image_size, config.augment) for name in config.source]
        return Sources(bases, self.images(config.source[0], "val", config.image_size).without(bases))

    def _hardware(self, config: RunConfig, precision: str | None = None) -> Hardware:
        return Hardware.choose(self.profile.device, precision or config.precision, self.profile.cuda_tuning)

    def _validation(self, config: RunConfig) -> tuple[ImageSet, Episodes]:
        images = self.sources(config).validation
        sampler = EpisodeSampler(images, config.ways, config.shots, config.queries, purpose="validation")
        return images, sampler.draw(range(config.validation_episodes))

    def _train(self, config: RunConfig, folder: RunFolder) -> dict[str, Any]:
        sources, hardware = self.sources(config), self._hardware(config)
        scheme = build_scheme(config, sources.bases, hardware)
        images, episodes = self._validation(config)
        images = held(images, hardware)
        if config.pretrain:
            scheme.model.encoder.load_state_dict(self.train(config.pretrain).model().encoder.state_dict())
        if folder.checkpoint.exists() and folder.checkpoint.stat().st_mtime < self._fresh_since:
            folder.checkpoint.unlink()

        def validate() -> float:
            correct = evaluate(scheme.model, images, episodes, hardware, scheme.model.validation_head)
            return 100 * float(correct.mean()) / episodes.queries.shape[1]

        label = f"{config.label} {config.variant}".strip()
        history = train(scheme, validate, folder.checkpoint, label, setup(hardware))
        with replacing(folder.weights) as partial:
            partial.write_bytes(
                save({name: value.contiguous() for name, value in scheme.model.state_dict().items()})
            )
        record = {
            "name": folder.path.name,
            "variant": config.variant,
            "config": config.describe(),
            "data": [each.census() | {"fingerprint": each.fingerprint} for each in sources.seen],
            "classes": len(scheme.images.classes),
            "weights": folder.weights_digest(),
            "seconds": history.seconds,
            "kept_step": history.kept_step,
            "curve": history.curve,
            "earlier_setups": history.earlier_setups,
        }
        record = write_record(folder.record, record | provenance(hardware))
        folder.checkpoint.unlink(missing_ok=True)
        return record

    def _score(self, run: Run, test: Test, hardware: Hardware) -> dict[str, Any]:
        started, model = time.perf_counter(), run.model()
        images, episodes = self.test_episodes(run.config, test)
        correct = evaluate(model, images, episodes, hardware, test.head)
        drawn = {name: value for name, value in test.describe().items() if name != "head"}
        return {
            "test": test.describe(),
            "revision": REVISION,
            "weights": run.record["weights"],
            "data": images.census() | {"fingerprint": images.fingerprint},
            "episodes": digest([drawn, images.fingerprint]),  # equal where scores can be paired
            "transductive": test.head == "propagation" or (test.head == "own" and model.transductive),
            "seconds": time.perf_counter() - started,
            "correct": correct.tolist(),
        } | provenance(hardware)
