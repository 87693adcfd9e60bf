"""The `glie` command."""

import sys

from . import _glie


def main() -> None:
    """Run the command line, and exit with its status."""
    sys.exit(_glie.main(["glie", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
