"""Picks the extension module.

One that links the CUDA driver cannot be loaded without it. So the wheel of `cargo xtask wheel` has
two: that one in `_cuda`, and beside this file the one that every build has.
"""

from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from ._arguments import wrong_type

why_no_gpu = "this build has no GPU support: install the wheel that `cargo xtask wheel` makes"

if TYPE_CHECKING:
    from . import _native as native
else:
    try:
        import twisted_clover._cuda._native as native
    except ImportError as error:
        if not isinstance(error, ModuleNotFoundError):
            why_no_gpu = f"the CUDA driver cannot be loaded: {error}"
        from . import _native as native

__all__ = ["Wrapper", "native", "unwrap", "why_no_gpu"]

Native = TypeVar("Native")


class Wrapper(Protocol[Native]):
    """The package's class of the same name as `Native`, for a module that lies below that class."""

    _native: Native


def unwrap(name: str, argument: object, kind: type[Native], precision: str | None = None) -> Native:
    """What an argument holds of the extension module, whose class has the name of its wrapper."""
    held = getattr(argument, "_native", None)
    if not isinstance(held, kind):
        raise wrong_type(name, f"a {kind.__name__}", argument)
    if precision and (found := cast(Any, held).precision()) != precision:
        raise TypeError(f"{name} is in {found}, where {precision} is needed")
    return held
