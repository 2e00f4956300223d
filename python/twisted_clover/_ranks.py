"""Making an exception on one rank of a split lattice one on all."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar, cast

from ._arguments import Function, described_as, wrap_public_calls
from .lattice import Lattice

Target = TypeVar("Target", bound=Function)

_WITHOUT_MESSAGES = "_is_without_messages"


def on_all_ranks(target: Target) -> Target:
    """Makes a function, or each public call of a class, raise on all ranks if it does on one."""
    if not isinstance(target, type):
        return cast(Target, _wrapped(target))
    wrap_public_calls(target, _wrapped)
    return cast(Target, target)


def without_messages(method: Target) -> Target:
    """Marks a method that waits for no other rank. They learn of its exception at the next sum."""
    setattr(method, _WITHOUT_MESSAGES, True)
    return method


def _wrapped(function: Function) -> Function:
    wrap = _noted_if_refused if hasattr(function, _WITHOUT_MESSAGES) else _ended_together
    return described_as(function, wrap(function))


def _ended_together(function: Function) -> Function:
    def call(*args: object, **keywords: object) -> Any:
        lattice = _split_lattice((*args, *keywords.values()))
        if lattice is None:
            return function(*args, **keywords)
        with lattice._call_on_all_ranks(function.__qualname__):
            return function(*args, **keywords)

    return call


def _noted_if_refused(function: Function) -> Function:
    def call(*args: object, **keywords: object) -> Any:
        try:
            return function(*args, **keywords)
        except BaseException:
            if lattice := _split_lattice(args):
                lattice._native.note_call(function.__qualname__)
            raise

    return call


def _split_lattice(arguments: Iterable[object]) -> Lattice | None:
    """The first split lattice that an argument is, or belongs to."""
    for argument in arguments:
        lattice = getattr(argument, "_lattice", argument)
        if isinstance(lattice, Lattice) and lattice._is_split:
            return lattice
    return None
