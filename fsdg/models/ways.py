"""The limit of a network that has an output for each way."""

from fsdg.errors import FsdgError


def require_ways(name: str, trained: int, asked: int) -> None:
    if asked != trained:
        raise FsdgError(
            f"This {name} has {trained} outputs, and cannot score {asked} ways. Train it with `ways={asked}`."
        )
