"""The `reportgen` command. Each subcommand imports the numerical libraries only when it runs."""

import gc
import io
import os
import sys

import click

from reportgen.cli.exits import Commands
from reportgen.cli.run import run
from reportgen.cli.setup import init, schema, validate
from reportgen.cli.verify import verify
from reportgen.version import __version__

BLAS_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="reportgen")
def commands() -> None:
    """Fit regression models, check them, and write a report.

    Start with `reportgen init DATA`, then `reportgen run CONFIG`.
    """


for command in (init, run, schema, validate, verify):
    commands.add_command(command)


def main() -> None:
    # Set before numpy loads, so that BLAS never starts the threads that we would not use.
    os.environ.update(dict.fromkeys(BLAS_VARIABLES, "1"))
    # Imports make many objects that all stay alive, and the default threshold rescans them often.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(prog_name="reportgen")
    finally:
        # Spares the interpreter a last search for garbage.
        gc.freeze()
