"""A user's file, read once, so that what is checked and what is bundled are the same bytes."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from envelope_cli.errors import InputError

MAX_FILE_BYTES = 256 << 20


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("envcert.windows-1252", _as_windows_1252)


@dataclass(frozen=True)
class SourceFile:
    name: str  # as shown in messages
    content: bytes = field(repr=False)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> SourceFile:
        name = str(path)
        try:
            with Path(path).open("rb") as stream:
                chunks = iter(lambda: stream.read(1 << 20), b"")
                content = b"".join(islice(chunks, (MAX_FILE_BYTES >> 20) + 1))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read this file ({cause}); check its path", name) from None
        source = cls(name, content)
        source.limit_size(MAX_FILE_BYTES)
        return source

    def limit_size(self, most: int) -> None:
        if len(self.content) > most:
            raise InputError(f"the file is larger than the limit of {most >> 20} MiB", self.name, 1)

    @cached_property
    def text(self) -> str:
        """The content without a byte-order mark, and with every line end as `\\n`."""
        return self._decoded("strict")

    @cached_property
    def data_text(self) -> str:
        """Likewise, but bytes that are not UTF-8 are in Windows-1252, as in the CSV files that Excel saves."""
        return self._decoded("envcert.windows-1252")

    def _decoded(self, errors: str) -> str:
        wide = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = self.content.decode("utf-16" if wide else "utf-8-sig", errors)
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise InputError("this is not UTF-8 text; save the file with the encoding UTF-8", self.name, line) from None
        if "\0" in text:
            raise InputError("this is not a text file; save it as plain text with the encoding UTF-8", self.name, 1)
        return re.sub(r"\r\n?", "\n", text)


# Gives a file that another names, by the path as written there. The evidence then holds that file too.
# If it cannot be read, the InputError has no place yet.
ReadNamed: TypeAlias = Callable[[str], SourceFile]


def no_named_files(path: str) -> SourceFile:
    raise InputError("no other file can be read from here")
