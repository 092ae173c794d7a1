"""`envcert schema`."""

import json
from enum import StrEnum
from typing import Annotated

from typer import Argument

from envelope_cli.cli.messages import emit


class Kind(StrEnum):
    spec = "spec"
    project = "project"


def schema(kind: Annotated[Kind, Argument(help="The kind of file.")] = Kind.spec) -> None:
    """Print the JSON Schema of a spec or a project file, for editors."""
    from envelope_cli.spec.schema import json_schema, project_schema

    emit(json.dumps(project_schema() if kind == Kind.project else json_schema(), indent=2) + "\n")
