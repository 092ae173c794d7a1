"""The start of the `envcert` command, and of `python -m envelope_cli`."""

import sys

INTERRUPTED = 130  # as a shell reports SIGINT


def main() -> None:
    # The import is inside, since it takes long enough for a Ctrl-C to fall in it.
    try:
        from envelope_cli import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
