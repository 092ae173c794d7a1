"""What identifies a dossier as a document. It is the author's own text, and is signed with the rest."""

from __future__ import annotations

from envelope_cli.errors import InputError
from envelope_cli.records import record
from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry

MAX_FIELD_CHARACTERS = 200


@record
class TitlePage:
    """Each field is one line of text, or empty if it is not stated."""

    title: str = ""
    document: str = ""  # its number
    revision: str = ""
    applicant: str = ""

    @classmethod
    def of(cls, **given: object) -> TitlePage:
        """From options, of which None is not stated."""
        return cls(**{key: line_of_text(key, value) for key, value in given.items() if value is not None})

    @classmethod
    def read(cls, section: Entry) -> TitlePage:
        """From `project` in a YAML file. A revision such as 1.10 or 01 stays as it was typed."""
        entries = section.fields(schema.PROJECT) if section.value else {}
        return cls(**{key: line_of_text(key, entry.text, entry.file, entry.line) for key, entry in entries.items()})


def line_of_text(key: str, value: object, file: str | None = None, line: int | None = None) -> str:
    if type(value) is not int and not isinstance(value, str):
        problem = f"the {key} must be a text; put it in quotes, as Python reads 1.10 as 1.1"
    elif len(text := " ".join(str(value).split())) > MAX_FIELD_CHARACTERS:
        problem = f"the {key} is longer than the limit of {MAX_FIELD_CHARACTERS} characters"
    elif any("\ud800" <= character <= "\udfff" for character in text):
        problem = f"the {key} is not valid UTF-8"
    else:
        return text
    raise InputError(problem, file, line)
