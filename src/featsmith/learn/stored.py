"""Steps as the plain data that a recipe file lists, and back."""

from collections.abc import Mapping
from datetime import date, time
from typing import Any

import msgspec

from featsmith.errors import FeatsmithError
from featsmith.table.schema import Field
from featsmith.table.selectors import Selector


def to_data(value: Any) -> Any:
    """A parameter as JSON data. Whatever is not a list or a scalar becomes an object with one key, its type."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and value - value != 0:
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [to_data(item) for item in value]
    if isinstance(value, set | frozenset):
        return [to_data(item) for item in sorted(value, key=repr)]
    if isinstance(value, tuple):
        return {"tuple": [to_data(item) for item in value]}
    if isinstance(value, Mapping):
        return {"dict": [[to_data(key), to_data(item)] for key, item in value.items()]}
    if isinstance(value, Selector):
        return {"selector": [value.rule, *map(to_data, value.parts)]}
    if isinstance(value, Field):
        return {"field": msgspec.to_builtins(value)}
    if isinstance(value, date | time):
        return value.isoformat()
    return {"unstorable": type(value).__name__}


def from_data(data: Any) -> Any:
    match data:
        case list():
            return [from_data(item) for item in data]
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"tuple": list() as items}:
            return tuple(from_data(items))
        case {"dict": list() as pairs}:
            return dict(from_data(pairs))
        case {"selector": [str() as rule, *parts]}:
            return Selector(rule, tuple(from_data(parts)))
        case {"field": fields}:
            return msgspec.convert(fields, Field)
        case {"unstorable": name}:
            raise FeatsmithError(
                f"It was given a {name}, which a recipe file cannot store. Build the recipe in Python to fit it again."
            )
        case dict():
            raise FeatsmithError(f"A stored parameter is damaged: {str(data)[:80]}.")
    return data
