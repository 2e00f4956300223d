"""Checks of plain arguments by their annotations, so that each refusal names its argument."""

from __future__ import annotations

import functools
import inspect
import operator
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Function = Callable[..., Any]
Checked = TypeVar("Checked", bound=Function)


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def integer(name: str, value: Any) -> int:
    """Every integer argument counts something, or is a seed."""
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(name, "an integer", value) from None
    if number < 0:
        raise ValueError(f"{name} is {number}, but must not be negative")
    bits = 64 if name in ("seed", "max_iterations") else 32
    if number >= 2**bits:
        raise ValueError(f"{name} is {number}, but must be less than 2**{bits}")
    return number


def reals(name: str, values: Any) -> NDArray[np.float64]:
    """A copy of an array or a list of real numbers."""
    try:
        if np.asarray(values).dtype.kind in "biufO" and values is not None:
            return np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        pass
    raise TypeError(f"{name} must be real numbers, not {values!r}")


def integers(name: str, values: Any) -> list[int]:
    """One integer, or a list or a range of them."""
    return [integer(name, it) for it in np.atleast_1d(np.array(values, object))]


def _number(kind: type[complex], wanted: str, name: str, value: Any) -> complex:
    # Python would parse a text, and NumPy would drop an imaginary part.
    if isinstance(value, str | bytes) or (kind is float and isinstance(value, np.complexfloating)):
        raise wrong_type(name, wanted, value)
    try:
        return kind(value)
    except (TypeError, ValueError):
        raise wrong_type(name, wanted, value) from None
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def _instance(kinds: Any, wanted: str, name: str, value: object) -> object:
    if not isinstance(value, kinds):
        raise wrong_type(name, wanted, value)
    return value


check_name = functools.partial(_instance, str, "a name, given as a str")
_function = functools.partial(_instance, Callable, "a function")
_BY_ANNOTATION: dict[str, Callable[[str, Any], object]] = {
    "int": integer,
    "float": functools.partial(_number, float, "a real number"),
    "complex": functools.partial(_number, complex, "a number"),
    "bool": functools.partial(_instance, bool | np.bool_, "True or False"),
    "str": check_name,
    "FilePath": functools.partial(_instance, str | os.PathLike, "a str or a path"),
    "Progress": _function,
    "Callable[[int], object]": _function,
}


def checked(target: Checked) -> Checked:
    """Makes a function, or the public methods and setters of a class, check their arguments."""
    if not isinstance(target, type):
        return cast(Checked, _checking(target))
    wrap_public_calls(target, _checking)
    return cast(Checked, target)


def wrap_public_calls(kind: type, wrap: Callable[[Function], Function]) -> None:
    """Replaces the public methods and setters that a class defines."""
    for name, member in list(vars(kind).items()):
        if name.startswith("_") and name not in ("__init__", "__getitem__", "__setitem__"):
            continue
        if isinstance(member, classmethod | staticmethod):
            setattr(kind, name, type(member)(wrap(member.__func__)))
        elif isinstance(member, property) and member.fset:
            setattr(kind, name, member.setter(wrap(member.fset)))
        elif inspect.isfunction(member):
            setattr(kind, name, wrap(member))


def _checking(function: Function) -> Function:
    parameters = inspect.signature(function).parameters.values()
    annotations = {it.name: str(it.annotation) for it in parameters}
    rules = {
        name: _BY_ANNOTATION.get(it.removesuffix(" | None")) for name, it in annotations.items()
    }
    positional = [it.name for it in parameters if it.kind is it.POSITIONAL_OR_KEYWORD]

    def check(name: str, value: object) -> object:
        rule = rules.get(name)
        if rule is None or (value is None and annotations[name].endswith(" | None")):
            return value
        return rule(name, value)

    def call(*args: object, **keywords: object) -> Any:
        named = {name: check(name, value) for name, value in keywords.items()}
        return function(*map(check, positional, args), *args[len(positional) :], **named)

    return described_as(function, call)


def described_as(function: Function, wrapper: Function) -> Function:
    """The wrapper, with the name, the docstring and the keywords' defaults of `function`."""
    copied = (*functools.WRAPPER_ASSIGNMENTS, "__kwdefaults__")
    return functools.update_wrapper(wrapper, function, copied)
