"""A spinner on standard error, for commands that may take a while."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text


@contextmanager
def progress(words: str, *, quiet: bool = False) -> Iterator[Callable[[str], None]]:
    """Shows a spinner if a terminal is attached, and yields a function that changes its text."""
    console = Console(stderr=True)
    if quiet or not console.file.isatty():
        yield lambda words: None
        return
    spinner = Spinner("dots", Text(words))
    with Live(spinner, console=console, transient=True, redirect_stdout=False):
        yield lambda words: spinner.update(text=Text(words))
