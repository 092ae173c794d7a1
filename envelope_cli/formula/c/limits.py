"""The limits on C files, which keep the time and memory spent on reading them bounded."""

from envelope_cli.errors import InputError

MAX_TOKENS = 1_000_000  # read from files and written by macros, together
MAX_INCLUDES = 200
MAX_STEPS = 2_000_000
MAX_ROUNDS = 20_000  # of one loop
MAX_OPEN_ROUNDS = 2_100  # of one loop, whose end depends on the inputs
MAX_ELEMENTS = 500_000  # of all arrays
MAX_FRAMES = 20_000  # of Python, which bounds all nesting


class Work:
    """Counts the steps of reading one file. It depends on the text alone, never on the machine."""

    def __init__(self, limit: int, refusal: str) -> None:
        self.left, self.refusal = limit, refusal

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise InputError(self.refusal)


def unsupported(what: str, remedy: str = "write the function without it") -> InputError:
    return InputError(f"{what} is not supported; {remedy}")
