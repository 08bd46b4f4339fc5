"""The one exception that means "the request cannot work", as opposed to a bug."""

import difflib
from collections.abc import Iterable


class FsdgError(Exception):
    """Names what is wrong and how to mend it. The command prints it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """IPython's hook: a notebook shows the message alone, too."""
        return [f"FsdgError: {self}"]


def unknown(kind: str, name: object, known: Iterable[str]) -> FsdgError:
    """The error for a name that is not among `known`, with the likeliest spelling."""
    choices = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(str(name).casefold(), choices, n=1)
    hint = f" Did you mean {choices[close[0]]!r}?" if close else ""
    return FsdgError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices.values()) or 'none'}.")
