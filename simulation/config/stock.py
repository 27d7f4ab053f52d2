"""The `stock` section."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from simulation.config.data import Reading
from simulation.config.fields import Count, Day, Duration, Id, Positive, PositiveCount, Section, Source, shorthand


class Copies(Reading):
    each: Count | None = None
    """Copies of every item. `copies: 3` is short for this."""
    total: Count | None = None
    """Copies in all: one each first, and the rest by largest remainder."""
    by: Literal["popularity", "equal"] = "popularity"
    """How `total` is spread."""
    file: Source | None = None
    """A table of item and copies, or one row per copy. Unlisted items have none."""
    withdrawn: list[Id] | None = None
    """The statuses of copies that are not stock. The default is the usual words, such as withdrawn and lost."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.require_one("each", "total", "file")
        return self


class Gamma(Section):
    mean: Duration
    """The mean loan."""
    shape: Positive = 2.0
    """1 is exponential; higher is more regular."""


class LoanDays(Reading):
    fixed: Duration | None = None
    """Every loan lasts this long. `loan_days: 14` is short for this."""
    exponential: Duration | None = None
    """The mean of exponential loans."""
    gamma: Annotated[Gamma | None, shorthand("mean", Gamma | float | None)] = None
    """Gamma-distributed loans."""
    file: Source | None = None
    """A table of observed loans to draw from, with a column of days."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.require_one("fixed", "exponential", "gamma", "file")
        return self


class OpenLoans(Reading):
    file: Source
    """A table of item and days (how long it has been out), with one row per copy."""


class OrderSize(Reading):
    fixed: PositiveCount | None = None
    """Every demand is for this many. `order_size: 1` is short for this."""
    file: Source | None = None
    """A table of observed quantities to draw from, by item if it has that column."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.require_one("fixed", "file")
        return self


class Levels(Reading):
    file: Source
    """A table of item and copies. Unlisted items are not restocked."""


class Restock(Section):
    every_days: Duration | None = None
    """Order on a schedule, so many days apart."""
    reorder_point: Count | None = None
    """Order when an item's shelf, plus what is on order, less its waiting list, is at or under this."""
    lead_days: Day = 0.0
    """How long an order takes, for items with no `lead_days` of their own."""
    quantity: PositiveCount | None = None
    """Copies per item and delivery. Without it, each item is brought back to its initial copies."""

    levels: Levels | None = None
    """What an order brings each item back to, in place of the item table's `order_up_to` or the initial copies."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if not self.given("every_days", "reorder_point"):
            raise ValueError("needs every_days, reorder_point or both")
        if self.every_days is not None and self.every_days < 0.01:
            raise ValueError("delivers too often; every_days should be at least 0.01")
        return self


class Stock(Section):
    copies: Annotated[Copies, shorthand("each", Copies | int | str, files=True)] = Copies.model_construct(each=5)
    """The copies owned at the start."""
    loan_days: Annotated[LoanDays | None, shorthand("fixed", LoanDays | float | str | None, files=True)] = None
    """How long loans last. Without it, copies are sold."""
    order_size: Annotated[OrderSize | None, shorthand("fixed", OrderSize | int | str | None, files=True)] = None
    """How many copies a demand is for, where they are sold. The default is the quantities in `data.log`, or else 1."""
    when_out: Literal["lost", "wait"] = "lost"
    """What a demand does at an empty shelf."""
    patience_days: Duration | None = None
    """With `wait`: how long someone waits before giving up."""
    restock: Restock | None = None
    """Deliveries of new copies, for items that have copies at the start."""
    releases: dict[Id, Day] = {}
    """Items that appear mid-run, each with the day on which its copies arrive."""
    on_loan: OpenLoans | None = None
    """Copies that are already out at the start."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.patience_days is not None and self.when_out != "wait":
            raise ValueError("has patience_days, which needs when_out: wait")
        if self.loan_days and self.order_size and self.order_size.fixed != 1:
            raise ValueError("has order_size, which is for sales; a loan is of one copy")
        if self.on_loan is not None and self.loan_days is None:
            raise ValueError("has on_loan, which needs loan_days")
        if self.loan_days and self.restock and not (self.restock.every_days and self.restock.quantity):
            raise ValueError(
                "lends its copies, so none needs replacing; remove loan_days to sell them, "
                "or add copies with restock: {every_days: 30, quantity: 1}"
            )
        return self
