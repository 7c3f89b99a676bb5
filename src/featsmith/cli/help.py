"""How help looks."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


def examples(*commands: str) -> str:
    return "\n".join(["[bold]Examples[/bold]", *(f"featsmith {command}" for command in commands)])


class Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        return _without_value(super().get_help_option(ctx))


class Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        return _without_value(super().get_help_option(ctx))


def _without_value(option: Any) -> Any:
    """Typer would list `--help <bool>`, as if it took a value."""
    option.metavar = ""
    return option
