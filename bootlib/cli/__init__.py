"""The command line. Values stay text here, and are read where notebooks' parameters are."""

from bootlib.cli.arguments import parser
from bootlib.messages import BootlibError, say


def main(argv: list[str] | None = None) -> int:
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
