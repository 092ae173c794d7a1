"""Users' text, made harmless for terminals, logs and documents."""

import re

# Control characters, those that reorder text on the screen, and those that XML or UTF-8 cannot hold.
_HARMFUL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(text: str, squeeze: bool = True) -> str:
    """The text with harmful characters spelt out. With `squeeze`, each run of white space becomes one space."""
    text = " ".join(text.split()) if squeeze else text.replace("\t", " ").replace("\r", " ")
    return _HARMFUL.sub(lambda found: ascii(found[0])[1:-1], text)
