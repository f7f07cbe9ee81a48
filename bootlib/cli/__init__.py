"""The command line. Values stay text here, and are read where notebooks' parameters are."""

import io
import sys

from bootlib.cli.arguments import parser
from bootlib.support.messages import BootlibError, say


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a locale's encoding may lack a label, or a minus
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = parser().parse_args(argv)
    try:
        args.run(args)
    except (BootlibError, OSError) as error:
        say(f"bootlib: {error}")
        return 1
    except MemoryError as error:
        say(f"bootlib: Out of memory ({error}). Give fewer examples, or more memory.")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
