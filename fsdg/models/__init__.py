"""Backbones and methods. `fsdg.runs.methods` lists every method that a study can train by name."""

from fsdg.models.backbones import conv4, resnet10, resnet18
from fsdg.models.classifier import Classifier
from fsdg.models.fum import FUM
from fsdg.models.linear_head import linear_head
from fsdg.models.method import Method, class_means
from fsdg.models.propagation import propagate_labels
from fsdg.models.protonet import ProtoNet, nearest_centroid

__all__ = [
    "FUM",
    "Classifier",
    "Method",
    "ProtoNet",
    "class_means",
    "conv4",
    "linear_head",
    "nearest_centroid",
    "propagate_labels",
    "resnet10",
    "resnet18",
]
