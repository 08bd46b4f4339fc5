"""Imports the core with Jupyter absent, checks that no global setting moved, then trains and scores."""

import importlib
import logging
import os
import random
import signal
import sys
import warnings

JUPYTER = ("IPython", "ipykernel", "ipywidgets", "jupyter_client", "jupyter_core", "nbformat", "papermill")


def settings():
    import numpy as np
    import pandas  # noqa: F401  (what the libraries do on their own import is not ours)
    import torch
    from PIL import Image, ImageFile

    return {
        "threads": (torch.get_num_threads(), torch.get_num_interop_threads()),
        "arithmetic": (torch.get_default_dtype(), torch.get_float32_matmul_precision(), np.geterr()),
        "modes": (torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()),
        "backends": (torch.backends.cudnn.benchmark, torch.backends.mkldnn.enabled),
        "random": (random.getstate(), torch.get_rng_state().tolist()),
        "pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "environment": dict(os.environ),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "hooks": (sys.excepthook, signal.getsignal(signal.SIGINT), list(sys.path)),
    }


if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(JUPYTER))
    fsdg = importlib.import_module("fsdg")
    assert "torch" not in sys.modules

    before, c_functions = settings(), []
    sys.addaudithook(lambda event, details: event == "ctypes.dlsym" and c_functions.append(details[1]))
    study = fsdg.Study("smoke", results=sys.argv[1], device="cpu")
    changed = [name for name, value in settings().items() if value != before[name]]
    assert not changed, changed
    assert "mallopt" not in c_functions

    print(study.score(study.train("ProtoNet")).row["method"])
