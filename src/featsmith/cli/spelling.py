"""The library's messages name options as Python does. Here they become flags."""

import ast
import re
import shlex
from typing import Any

_OPTIONS = (
    "kinds missing separator decimal day_first encoding sheet like invalid drop keep group time task metric model "
    "time_limit max_features portable random_state cv repeats in_sample"
)
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_VALUE = rf"{_QUOTED}|\[(?:{_QUOTED}|[^]['\"])*\]|\{{(?:{_QUOTED}|[^}}{{'\"])*\}}|True|False|-?\d+(?:\.\d+)?"
# The user's own text stands in quotes, and a call is Python to copy.
_PASSED_OVER = rf"(?<!\w)(?:{_QUOTED})|(?<=\w)\([^()]*\)"
_MENTION = re.compile(rf"{_PASSED_OVER}|\b({_OPTIONS.replace(' ', '|')})=({_VALUE}|(?=[\s.,]|$))")


def with_flags(message: str) -> str:
    """`message` with, for example, `--keep a --keep b` in place of `keep=['a', 'b']`."""
    return _MENTION.sub(_respelt, message)


def _respelt(mention: re.Match[str]) -> str:
    option, written = mention.groups()
    if option is None:
        return mention[0]
    flag = option.replace("_", "-")
    try:
        value: Any = ast.literal_eval(written) if written else True
    except (ValueError, SyntaxError):
        return mention[0]
    if isinstance(value, bool) or value == [...]:
        return f"--{flag}" if value else f"--no-{flag}"
    if isinstance(value, dict):
        value = [f"{name}={','.join(map(str, v)) if isinstance(v, list) else v}" for name, v in value.items()]
    return " ".join(f"--{flag} {_word(str(each))}" for each in (value if isinstance(value, list) else [value]))


def _word(value: str) -> str:
    # Unquoted, a lone mark would pass for the sentence's punctuation.
    return f"'{value}'" if value in (".", ",") else shlex.quote(value)
