"""The spikesym command: limit laws of spiked models, exported formulas, and de-biased PCA."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from spikesym import __version__
from spikesym.cli import export, fit, limits

_COMMANDS = {"limits": limits, "export": export, "fit": fit}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="spikesym", description=__doc__)
    parser.add_argument("--version", action="version", version=f"spikesym {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        # argparse takes -4e3 and -1/2 for options.
        command._negative_number_matcher = re.compile(r"-\.?\d")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _show_warning(message: Any, *details: Any, **options: Any) -> None:
    print(f"spikesym: warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0; 1 if a simulation check fails; 2 for bad input; 130 after Ctrl-C."""
    args = _parser().parse_args(argv)
    # A console that lacks Greek gets escapes, and not an error.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return int(args.run(args))
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError, ImportError) as error:
        print(f"spikesym: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("spikesym: interrupted", file=sys.stderr)
        return 130
