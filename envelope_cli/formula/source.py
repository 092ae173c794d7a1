"""A user's file, read once, so that what is checked and what is bundled are the same bytes."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import field
from functools import cached_property
from itertools import islice
from math import inf
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from charset_normalizer import from_bytes

from envelope_cli.errors import InputError
from envelope_cli.records import record

MAX_FILE_BYTES = 256 << 20
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the last is that of Excel and of older editors on Windows


@record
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
        """The content without a byte-order mark, and with every line end as `\\n`.

        A sample of one byte leaves the library's statistics nothing to judge. So the encoding is the first that fits
        every byte, and a stored file always reads alike. UTF-16 fits only with its byte-order mark.
        """
        found = from_bytes(
            self.content, steps=1, chunk_size=1, threshold=inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
        ).best()
        if found is None or "\0" in (text := str(found)):
            problem = "this is not text in UTF-8, UTF-16 or Windows-1252; save it as plain text with the encoding UTF-8"
            raise InputError(problem, self.name, 1)
        return re.sub(r"\r\n?", "\n", text)


# Gives a file that another names, by the path as written there. The evidence then holds that file too.
# If it cannot be read, the InputError has no place yet.
ReadNamed: TypeAlias = Callable[[str], SourceFile]


def no_named_files(path: str) -> SourceFile:
    raise InputError("no other file can be read from here")
