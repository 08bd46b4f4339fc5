"""Trains in a process of its own, and waits for a line of input before the last step."""

import json
import sys

import torch

from fsdg import Study
from fsdg.training.scheme import Scheme

if __name__ == "__main__":
    threads, study, method, options = json.loads(sys.argv[1])
    torch.set_num_threads(threads)
    step = Scheme.step

    def announced(self, number):
        print(number, flush=True)
        if number == self.config.steps - 1:
            input()
        return step(self, number)

    Scheme.step = announced
    Study(**study).train(method, **options)
