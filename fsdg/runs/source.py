"""The source of a user's own method, which names its runs: edit the method, and it trains again."""

import dis
import functools
import inspect
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from fsdg.errors import FsdgError

_LIBRARIES = {"fsdg", "torch", "torchvision", "numpy", "timm", *sys.stdlib_module_names} - {"__main__"}


def user_source(*parts: Any) -> list[str]:
    """The code of `parts`, and of the user's functions, classes and constants that it names."""
    seen: set[int] = set()
    try:
        return [text for part in parts for text in _texts(part, seen)]
    except OSError as error:
        raise FsdgError(
            f"Cannot read the source of {parts[0].__name__}, which names its runs. Define it in a file."
        ) from error


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES


def _texts(value: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(value, bool | int | float | str | None):
        yield repr(value)
    elif isinstance(value, tuple | list | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item, seen)
    elif isinstance(value, set | frozenset):
        yield from sorted(map(repr, value))
    elif inspect.ismodule(value):
        if _is_users(value.__name__) and "site-packages" not in inspect.getfile(value):
            yield inspect.getsource(value)
    elif hasattr(type(value), "tolist"):  # an array or a tensor
        yield repr(value.tolist())
    elif isinstance(value, functools.partial):
        yield from _texts([value.func, value.args, value.keywords], seen)
    elif hasattr(value, "__wrapped__"):  # a decorated function, or a static or class method
        yield from _texts(value.__wrapped__, seen)
    elif isinstance(value, property):
        yield from _texts(value.fget, seen)
    elif (inspect.isclass(value) or inspect.isfunction(value)) and id(value) not in seen:
        seen.add(id(value))
        if not _is_users(value.__module__):
            yield value.__qualname__
        elif inspect.isclass(value):
            # Member by member, since `inspect` cannot find the source of a class in a notebook.
            members = {name: member for name, member in vars(value).items() if name not in _BOOKKEEPING}
            yield from _texts([value.__bases__, members], seen)
        else:
            yield inspect.getsource(value)
            named = [value.__globals__.get(name) for name in _global_names(value.__code__)]
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _texts([named, enclosed, value.__defaults__, value.__kwdefaults__], seen)


_BOOKKEEPING = (
    *("__module__", "__firstlineno__", "__static_attributes__", "__slotnames__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__"),
)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
