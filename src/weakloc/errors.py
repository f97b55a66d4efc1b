"""Failures that the user can act on. They are shown as a message, without a traceback."""

import difflib
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

MOST_LISTED = 50


class WeaklocError(Exception):
    """The message names the file or setting, and the cause."""


class Unavailable(WeaklocError):
    """Data that only the user can supply. The message says which file to get, from where, and where to put it."""

    dataset: str | None = None  # the entry that lacks it


def unknown(kind: str, name: object, valid: Iterable[str]) -> WeaklocError:
    """The error for a misspelt name."""
    names = sorted(valid)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return WeaklocError(f"unknown {kind} '{name}'.{hint} Valid: {', '.join(names) or 'none'}")


def raise_all(heading: str, problems: Sequence[str]) -> None:
    """Report every problem at once, so that they can be fixed in one go."""
    if problems:
        lines = [f"  {problem}" for problem in problems[:MOST_LISTED]]
        if len(problems) > MOST_LISTED:
            lines.append(f"  ... and {len(problems) - MOST_LISTED} more")
        raise WeaklocError("\n".join([f"{heading}:", *lines]))


@contextmanager
def within(place: object) -> Iterator[None]:
    """Say where an error arose."""
    try:
        yield
    except WeaklocError as error:
        raise type(error)(f"{place}: {error}") from error


@contextmanager
def exit_on_error() -> Iterator[None]:
    """For entry points: print the message and exit with status 1."""
    try:
        yield
    except (WeaklocError, OSError) as error:
        sys.exit(f"weakloc: {error}")
