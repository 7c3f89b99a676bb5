"""What the search proposes: ordinary steps, with words for them."""

from dataclasses import dataclass

from featsmith.learn.step import Step


@dataclass(frozen=True, eq=False)
class Idea:
    """One step, which keeps its sources. It is the unit that the search keeps or prunes."""

    step: Step
    description: str
    # The column that it merely encodes, which gets the credit for its importance.
    encodes: str | None = None
    # Whether later ideas may read its columns. Their names must then be the same on any rows.
    builds_on: bool = False
    # Whether it combines columns. Its exact values then mean nothing.
    derived: bool = False
    # Whether the screen found it by itself to be a large part of what the table has to say.
    finding: bool = False


@dataclass(frozen=True)
class Proposal:
    """Ideas that are confirmed together, since one model fit for each would take too long."""

    description: str
    ideas: tuple[Idea, ...]
    # By how many standard errors the loss must fall.
    bar: float = 1.0
    # Ideas that go on top of these, to stand in for all the other features. They are tried after every family.
    summary: tuple[Idea, ...] = ()


# What can be left out of a recipe: an idea, or a numeric source column by name.
Unit = Idea | str
