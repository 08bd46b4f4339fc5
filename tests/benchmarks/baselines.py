"""The usual code's side of each case: easyfsl, or the plain references behind a torchvision DataLoader.

Each function returns the work to time, and what to multiply the time by.
"""

import itertools
import multiprocessing
import os
import random
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset, Sampler
from torchvision import transforms

from tests.benchmarks.images import class_files, domain_names
from tests.reference import backbones, dsl, fum, linear_head

WORKERS = min(8, os.cpu_count())
if sys.platform == "linux":  # by default each worker imports torch afresh, which would slow the baseline
    multiprocessing.set_start_method("fork", force=True)
# easyfsl 1.5.0 passes an argument that torch has since dropped.
Sampler.__init__ = lambda self, data_source=None: None


class Photos(Dataset):
    def __init__(self, classes, size, augment=False):
        self.files = [file for files in classes for file in files]
        self.labels = [label for label, files in enumerate(classes) for _ in files]
        ends = list(itertools.accumulate(map(len, classes)))
        self.members = [range(end - len(files), end) for end, files in zip(ends, classes, strict=True)]
        if augment:
            jitter = transforms.ColorJitter(0.4, 0.4, 0.4)
            steps = [transforms.RandomResizedCrop(size, (0.35, 1)), jitter, transforms.RandomHorizontalFlip()]
        elif Image.open(self.files[0]).size == (size, size):
            steps = []
        else:
            steps = [transforms.Resize([int(1.15 * size)] * 2), transforms.CenterCrop(size)]
        normalise = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        self.transform = transforms.Compose([*steps, transforms.ToTensor(), normalise])

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.transform(Image.open(self.files[index]).convert("RGB")), self.labels[index]

    def get_labels(self):
        return self.labels


def _draw(members, classes, each):
    return [row for rows in random.sample(members, classes) for row in random.sample(rows, each)]


def _loader(photos, batches, device, **options):
    for file in photos.files:
        Path(file).read_bytes()  # into the page cache, as after a run's first epoch
    return DataLoader(
        photos, batch_sampler=batches, num_workers=WORKERS, pin_memory=device == "cuda", **options
    )


def _fum(case, device):
    return fum.FUM(tuple(map(int, case.method[4:-1].split(",")))).to(device)


def _easyfsl_episodes(photos, case, queries, count):
    from easyfsl.samplers import TaskSampler

    sampler = TaskSampler(photos, case.ways, case.shots, queries, count)
    return {"batches": sampler, "collate_fn": sampler.episodic_collate_fn}


def train(case, root, device):
    setup = {"ProtoNet": _train_protonet, "DSL": _train_dsl}.get(case.method, _train_fum)
    return setup(case, root, device), 1


def _train_protonet(case, root, device):
    from easyfsl.methods import PrototypicalNetworks

    photos = Photos(class_files("mini", "base", root), case.image_size)
    episodes = iter(_loader(photos, device=device, **_easyfsl_episodes(photos, case, 16, 1000)))
    model = PrototypicalNetworks(nn.Sequential(backbones.conv4(), nn.Flatten())).to(device)
    optimizer = torch.optim.Adam(model.parameters())

    def step():
        support, labels, queries, truth = (each.to(device) for each in next(episodes)[:4])
        optimizer.zero_grad()
        model.process_support_set(support, labels)
        loss = F.cross_entropy(model(queries), truth)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def _train_fum(case, root, device):
    photos = Photos(class_files("mini", "base", root), case.image_size)
    batches = [_draw(photos.members, case.ways, case.shots + 16) for _ in range(1000)]
    episodes, model = iter(_loader(photos, batches, device)), _fum(case, device)
    optimizer = torch.optim.Adam(model.parameters())
    truth = F.one_hot(torch.arange(case.ways).repeat_interleave(16)).float().to(device)

    def step():
        maps = model.encoder(next(episodes)[0].to(device)).unflatten(0, (case.ways, -1))
        logits = model.head(maps[:, : case.shots], maps[:, case.shots :].flatten(0, 1))
        loss = F.mse_loss(logits.sigmoid(), truth)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def _train_dsl(case, root, device):
    domains = [class_files(name, "base", root) for name in ("mini", *domain_names(root))]
    photos = Photos([files for domain in domains for files in domain], case.image_size, augment=True)
    ends = list(itertools.accumulate(map(len, domains)))
    basic, *others = (photos.members[end - len(each) : end] for end, each in zip(ends, domains, strict=True))
    batches = [_draw(basic, 16, 4) + _draw(others[step % len(others)], 16, 4) for step in range(1000)]
    loader = iter(_loader(photos, batches, device))
    with torch.device(device):
        trainer = dsl.Trainer(backbones.resnet10(), 512, ends[-1], len(others))

    def step():
        return trainer.step(*(each.to(device) for each in next(loader)))

    for _ in others:  # its first round has no teacher
        step()
    return step


def score_images(case, root, device):
    from easyfsl.datasets import FeaturesDataset
    from easyfsl.methods import PrototypicalNetworks
    from easyfsl.utils import evaluate, predict_embeddings

    photos = Photos(class_files("mini", "novel", root), case.image_size)
    encoder = nn.Sequential(backbones.conv4(), nn.Flatten()).to(device).eval()

    def work():
        loader = DataLoader(photos, batch_size=128, num_workers=WORKERS)
        features = FeaturesDataset.from_dataframe(predict_embeddings(loader, encoder, device))
        episodes = _easyfsl_episodes(features, case, 15, case.episodes)
        loader = DataLoader(features, batch_sampler=episodes["batches"], collate_fn=episodes["collate_fn"])
        evaluate(PrototypicalNetworks().to(device), loader, device, use_tqdm=False)

    return work, 1


def score_features(case, root, device):
    members = Photos(class_files("mini", "novel", root), case.image_size).members
    model = None if case.method == "DSL" else _fum(case, device).eval()
    features = torch.rand(members[-1].stop, *((64, 5, 5) if model else (512,)), device=device)
    labels = torch.arange(case.ways, device=device)

    def work():
        for _ in range(case.sample):
            episode = features[_draw(members, case.ways, case.shots + 15)].unflatten(0, (case.ways, -1))
            support, queries = episode[:, : case.shots], episode[:, case.shots :].flatten(0, 1)
            if model:
                with torch.no_grad():
                    scores = model.head(support, queries)
            else:
                truth = labels.repeat_interleave(case.shots)
                scores = linear_head.fit_predict(support.flatten(0, 1), truth, queries, case.ways)
            (scores.argmax(1) == labels.repeat_interleave(15)).sum().item()

    return work, case.episodes / case.sample
