"""What the package's objects do when they are assigned to, copied or pickled."""

from __future__ import annotations

import copy
from typing import NoReturn, TypeVar

Self = TypeVar("Self", bound="Handle")


class Sealed:
    """It refuses an attribute that it would ignore. A user's own subclass may have any."""

    def __setattr__(self, name: str, value: object) -> None:
        kind = type(self)
        if not (
            name.startswith("_")
            or isinstance(getattr(kind, name, None), property)
            or name in kind.__annotations__
            or kind.__module__.partition(".")[0] != __package__
        ):
            raise AttributeError(f"{kind.__name__} has no attribute {name!r} that can be set")
        super().__setattr__(name, value)


class Handle(Sealed):
    """It holds an object of the extension module, which Python's own copy would share."""

    def _duplicate(self) -> Handle:
        raise TypeError(f"a {type(self).__name__} cannot be copied: make a new one")

    def __copy__(self: Self) -> Self:
        """It keeps a user's subclass, and the attributes of that."""
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self) | vars(self._duplicate()))
        return duplicate

    def __deepcopy__(self: Self, memo: object) -> Self:
        return copy.copy(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled: pass an array or a file")


class Immutable(Handle):
    """It never changes, and so is its own copy."""

    def __copy__(self: Self) -> Self:
        return self
