"""`python -m envelope_cli` is the `envcert` command."""

from envelope_cli.cli import main

if __name__ == "__main__":
    main()
