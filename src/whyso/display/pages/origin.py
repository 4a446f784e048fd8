"""The command or the call that made a result, without its rows or its folders."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from inspect import signature
from itertools import pairwise
from typing import Any, NamedTuple, ParamSpec, TypeVar

_Options = ParamSpec("_Options")
_Result = TypeVar("_Result")

_TYPED: ContextVar[Sequence[str] | None] = ContextVar("typed", default=None)
_HOMES = {"whyso.graphs.": "whyso", "whyso.discovery.": "whyso.methods"}
"""Where users find the classes whose repr builds them again."""
_MOST_NAMES, _LONGEST, _LINE = 200, 4_000, 90


class Origin(NamedTuple):
    text: str = ""
    table: str = ""
    """The name of its file, if it came from one."""
    options: frozenset[str] = frozenset()
    """The parameters that were not left at their defaults."""
    is_command: bool = False


@contextmanager
def typed(arguments: Sequence[str]) -> Iterator[None]:
    """Results made inside remember this command line in place of their call."""
    token = _TYPED.set(arguments)
    try:
        yield
    finally:
        _TYPED.reset(token)


def recorded(function: Callable[_Options, _Result]) -> Callable[_Options, _Result]:
    """Set `_origin` on the dataclass that a public function returns."""
    shape = signature(function)

    @wraps(function)
    def recording(*args: _Options.args, **kwargs: _Options.kwargs) -> _Result:
        result: Any = function(*args, **kwargs)
        given, parts = shape.bind(*args, **kwargs).arguments, {}
        for name, value in given.items():
            parameter, text = shape.parameters[name], _literal(value) or name
            if text != repr(parameter.default):
                parts[name] = text if parameter.default is parameter.empty else f"{name}={text}"
        if (words := _TYPED.get()) is None:
            text, sources = _call(function.__name__, list(parts.values())), list(given.values())[:1]
        else:
            text, sources = shlex.join(["whyso", *map(_word, words)]), _positional_first(words)
        files = (own for own in sources if isinstance(own, str | os.PathLike) and _is_file(own))
        origin = Origin(text, os.path.basename(next(files, "")), frozenset(parts), words is not None)
        return replace(result, _origin=origin)  # type: ignore[no-any-return]

    return recording


def _call(name: str, parts: Sequence[str]) -> str:
    line = f"whyso.{name}({', '.join(parts)})"
    return line if len(line) <= _LINE else "\n".join([f"whyso.{name}(", *(f"    {p}," for p in parts), ")"])


def _literal(value: Any) -> str | None:
    """Python for an option. None for what may hold rows, and for what cannot be written out."""
    if isinstance(value, str | os.PathLike):
        return repr(_without_folder(str(os.fspath(value))))
    if value is None or isinstance(value, int | float):
        return str(value)
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return _literal(value.item())
    if isinstance(value, Mapping) and len(value) <= _MOST_NAMES:
        entries = [(_literal(key), _literal(own)) for key, own in value.items()]
        return "{" + ", ".join(f"{k}: {v}" for k, v in entries) + "}" if all(map(all, entries)) else None
    if isinstance(value, list | tuple) and len(value) <= _MOST_NAMES:
        are_names = all(isinstance(own, str) for own in value) and len(set(value)) == len(value)
        if not (are_names or len(value) <= 2) or None in (items := [_literal(own) for own in value]):
            return None
        inner = ", ".join(map(str, items))
        return f"({inner})" if isinstance(value, tuple) and len(value) > 1 else f"[{inner}]"
    for package, home in _HOMES.items():
        if type(value).__module__.startswith(package) and not hasattr(value, "notes"):
            text = repr(value)
            if text.startswith(f"{type(value).__name__}(") and len(text) <= _LONGEST:
                return f"{home}.{text}"
    return None


def _positional_first(words: Sequence[str]) -> list[str]:
    """A word that follows an option is that option's value, unless the option is a flag."""
    pairs = sorted(pairwise(words), key=lambda pair: pair[0].startswith("-"))
    return [word for before, word in pairs if before != "--out"]


def _word(word: str) -> str:
    option, equals, value = word.partition("=")
    return f"{option}={_without_folder(value)}" if equals and option[:1] == "-" else _without_folder(word)


def _without_folder(text: str) -> str:
    """A name such as km/h is no path, since there is no such folder."""
    folder, name = os.path.split(text)
    return name if name and os.path.isdir(os.path.expanduser(folder)) else text


def _is_file(path: Any) -> bool:
    return os.path.isfile(os.path.expanduser(path))
