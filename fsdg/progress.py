"""Progress bars that reach the reader: in the notebook under JupyterLab, and otherwise in the terminal."""

import io
import sys
from collections.abc import Iterable
from typing import Any, TextIO

from tqdm import tqdm


def progress(iterable: Iterable[Any] | None = None, *, desc: str, **options: Any) -> tqdm:
    """A tqdm bar, with the time left, that appears after a second and leaves no trace."""
    options |= {"desc": desc, "delay": 1, "leave": False, "smoothing": 0.05}
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if not hasattr(shell, "kernel"):
        terminal = sys.stderr
    elif shell is not None and shell.get_parent()["content"].get("allow_stdin"):
        # Only a front end with a person at it accepts input: papermill and nbval do not.
        from tqdm.notebook import tqdm as widget

        return widget(iterable, **options)
    else:
        terminal = _kernel_terminal()
    return tqdm(iterable, file=terminal, mininterval=0.2 if terminal.isatty() else 15, **options)


def _kernel_terminal() -> TextIO:
    """The stream that the kernel was started with, since its `sys.stderr` goes into the notebook."""
    try:
        descriptor = sys.stderr.fileno()
    except io.UnsupportedOperation:  # the kernel has left descriptor 2 alone, as on Windows
        descriptor = 2
    return open(descriptor, "w", encoding="utf-8", closefd=False)
