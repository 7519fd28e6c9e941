"""Tells our own words in a refusal from the values that were set between them.

A message may quote its caller, as in "Unknown field 'x'", and the log may not. So the log gets only
the phrases that stand as literals in the code that wrote the message. No caller can add to those,
and whoever writes a new refusal has nothing to remember.
"""

import re
import sys
import traceback
from collections.abc import Collection
from itertools import islice

GAP = "…"

_FRAMES = 4  # the error's constructor, a helper or two that word the message, and their caller


def literals_of_callers() -> tuple[str, ...]:
    """The string literals of the nearest functions on the stack, with the text of f-strings."""
    frames = islice(traceback.walk_stack(sys._getframe(2)), _FRAMES)
    constants = (constant for frame, _ in frames for constant in frame.f_code.co_consts)
    return tuple(constant for constant in constants if isinstance(constant, str))


def without_values(message: str, literals: Collection[str], fields: Collection[str]) -> str:
    """The message with a gap in place of all that is not one of these literals.

    A single word could be a value, so one is kept only at the start, where a refusal names a field.
    """
    phrases = [text for text in literals if " " in text and text.strip()]
    patterns = [re.escape(text) for text in sorted(phrases, key=len, reverse=True)]
    first_word = re.match(r"\w+", message)
    if first_word and first_word[0] in {*literals, *fields}:
        patterns.append(f"^{first_word[0]}")
    # What the pattern finds is at the odd places of the split, and all the rest at the even ones.
    parts = re.split(f"({'|'.join(patterns)})", message) if patterns else [message]
    return "".join(part if place % 2 or not part else GAP for place, part in enumerate(parts))
