"""What the files of links and of spinors share."""

from __future__ import annotations

import os
import warnings
from pathlib import Path

FilePath = str | os.PathLike[str]

_ONLY_READ = ("milc", "openqcd", "cnfg", "ddalphaamg")


def format_named(path: FilePath, formats: tuple[str, ...]) -> str:
    """The format that the name ends in. Names such as conf.0100 are usual, and get the first."""
    extension = Path(path).suffix[1:].lower()
    if extension in _ONLY_READ or (extension == "scidac" and extension not in formats):
        raise ValueError(f"{path}: that format is only read; give another name, or a format")
    return extension if extension in formats else formats[0]


def warn(messages: list[str]) -> None:
    """In the name of whoever called the function that read the file, through two wrappers."""
    for message in messages:
        warnings.warn(message, stacklevel=5)
