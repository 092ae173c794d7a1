"""The failures that users see, each with its exit code."""


class InputError(Exception):
    """A mistake in a user's file or arguments (exit 2). The message gives the cause and the remedy."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part is not None)
        return f"{place} {self.message}".lstrip()


class MissingExtra(InputError):
    """An optional package is needed. The fault lies with the installation, not with the files."""


class VerificationError(Exception):
    """A bundle or dossier that does not verify (exit 4)."""
