"""The options that say which study a command is about."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fsdg.errors import FsdgError
from fsdg.paths import results_folder
from fsdg.runs.profiles import PROFILES, SETTINGS, Profile, get_profile

_WORDS = {"true": True, "false": False, "none": None}


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profile", default="demo", metavar="P", help=f"{', '.join(PROFILES)} (default: demo)"
    )
    parser.add_argument("--data-root", metavar="DIR", help="the folder that holds the real data sets")
    parser.add_argument("--results", metavar="DIR", help="where runs, tables and executed notebooks go")
    parser.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("KEY", "VALUE"),
        help="a field of the profile, or a parameter of a notebook",
    )


def study_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options as a notebook's parameters, with absolute paths and the profile's fields checked."""
    given = {key: text if SETTINGS.get(key) is str else _value(text) for key, text in arguments.parameters}
    for key in given.keys() & {"profile", "data_root", "results", "force"}:
        raise FsdgError(f"`{key}` has an option of its own. Use --{key.replace('_', '-')}.")
    given["profile"] = arguments.profile
    chosen_profile(given)
    data_root = arguments.data_root and Path(arguments.data_root).expanduser().resolve()
    if data_root and not data_root.is_dir():
        raise FsdgError(f"There is no folder {data_root}. Give --data-root the one that holds the data sets.")
    return given | {
        "data_root": data_root and str(data_root),
        "results": str(results_folder(arguments.results)),
    }


def profile_fields(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in parameters.items() if key in SETTINGS}


def chosen_profile(parameters: Mapping[str, Any], protocol: str = "fum") -> Profile:
    return get_profile(parameters["profile"], protocol).override(**profile_fields(parameters))


def _value(text: str) -> Any:
    """A number, True, False, None or a JSON list; anything else is text."""
    for parse in (int, float, json.loads):
        try:
            return parse(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)
