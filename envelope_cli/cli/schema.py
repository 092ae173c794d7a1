"""`envcert schema`."""

import json

from envelope_cli.cli.messages import emit


def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    from envelope_cli.spec.schema import json_schema

    emit(json.dumps(json_schema(), indent=2) + "\n")
