"""The tables that can be read: their fields, and the column names that usually hold them."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["id", "text", "number", "amount", "whole", "flag", "time"]
"""An amount is a number that is not negative."""


@dataclass(frozen=True)
class Field:
    kind: Kind
    names: str
    """Usual column names, best first, in lower case and without spaces or punctuation."""


_ITEM = (
    "item itemid movieid filmid bookid productid titleid stockcode sku isbn isbn13 asin itemcode productcode "
    "itemno itemnumber productno articleid bibnum bibnumber bibid recordid iid movie film book product article"
)
_TITLE = "title itemtitle movietitle filmtitle booktitle name itemname productname description"
FIELDS = {
    "user": Field(
        "id",
        "user userid customerid customer patronid patron memberid membershipid member borrowerid borrower clientid "
        "client visitorid visitor readerid reader accountid customerno customernumber cardnumber username uid",
    ),
    "item": Field("id", f"{_ITEM} title"),
    "rating": Field("number", "rating ratings stars bookrating userrating starrating score overall"),
    "score": Field("number", "score scores prediction predicted predictedrating est estimate relevance rating"),
    "time": Field(
        "time",
        "time timestamp datetime date invoicedate rentaldate loandate checkoutdatetime checkoutdate checkout "
        "checkedout borrowed borrowedat borroweddate borrowdate loaned issued issuedate orderdate purchasedate "
        "transactiondate visittime visitdate createdat start startdate day days",
    ),
    "returned": Field(
        "time",
        "returned returndate returnedat returneddate datereturned returntime returnedon return checkin "
        "checkindate checkindatetime checkedin end enddate",
    ),
    "requested": Field(
        "time", "requested requestdate requestedat requestedon daterequested holddate holdplaced reservedate placedon"
    ),
    "acquired": Field(
        "time", "acquired dateacquired acquisitiondate dateaccessioned accessiondate dateadded added datecreated"
    ),
    "renewal": Field("flag", "renewal isrenewal"),
    "copy": Field("id", "copy copyid barcode itembarcode inventoryid itemnumber itemid"),
    "branch": Field("id", "branch branchid branchcode branchname homebranch library libraryname store storeid"),
    "status": Field("id", "status statuses itemstatus copystatus"),
    "quantity": Field("number", "quantity qty units"),
    "copies": Field(
        "whole",
        "copies numcopies ncopies numberofcopies totalcopies copycount stock instock stocklevel onhand quantity "
        "qty count itemcount units inventory holdings",
    ),
    "title": Field("text", _TITLE),
    "cost": Field("number", "cost unitcost replacementcost purchaseprice costprice"),
    "price": Field("number", "price unitprice"),
    "on_order": Field("whole", "onorder incoming"),
    "lead_days": Field("amount", "leaddays leadtime leadtimedays"),
    "pack": Field("whole", "pack packsize casesize casepack"),
    "appetite": Field("amount", "appetite"),
    "mainstream": Field("number", "mainstream mainstreamscore"),
    "per_day": Field("number", "perday demandperday dailydemand demand rate"),
    "days": Field("number", "days loandays duration length loanlength daysout"),
}


@dataclass(frozen=True)
class Form:
    """What a table must and may hold. Without a header, its columns are taken in this order."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    positional: int = 0
    """How many of the optional fields a table without a header may have."""
    may_be_blank: tuple[str, ...] = ()
    """Required fields whose blank cells do not make a row useless."""
    may_be_absent: tuple[str, ...] = ()
    """Required fields that a table with a header may lack."""
    needed_if_there: tuple[str, ...] = ()
    """Optional fields whose blank cells do."""
    keeps_other_columns: bool = False
    names: dict[str, str] = field(default_factory=dict)
    """Column names that replace the usual ones."""

    @property
    def fields(self) -> tuple[str, ...]:
        return self.required + self.optional

    def usual_names(self, name: str) -> list[str]:
        return self.names.get(name, FIELDS[name].names).split()


_KEYED_BY_ITEM = {"item": f"{_ITEM} id code title"}
RATINGS = Form(("user", "item", "rating"))
SCORES = Form(("user", "item", "score"))
HISTORY = Form(("user", "item"), ("rating", "quantity"), positional=1)
APPETITE = Form(("user", "item", "appetite"))
LOG = Form(("user", "item"), ("quantity", "title", "copy"))
DATED_LOG = Form(
    ("user", "item", "time"),
    ("returned", "quantity", "requested", "renewal", "copy", "branch", "price"),
    positional=1,
    may_be_blank=("user",),
    may_be_absent=("user",),
)
ITEMS = Form(
    ("item",),
    ("title", "cost", "mainstream", "price", "lead_days", "pack"),
    positional=1,
    keeps_other_columns=True,
    names=_KEYED_BY_ITEM,
)
STOCK = Form(
    ("item",),
    ("copies", "copy", "status", "acquired", "branch", "on_order"),
    positional=1,
    needed_if_there=("copies",),
    keeps_other_columns=True,
    names=_KEYED_BY_ITEM,
)
ARRIVALS = Form(("time", "user"), ("item", "quantity"))
REPLAYED_LOG = Form(("user", "item", "time"), ("quantity",), may_be_absent=("item",))
DEMAND = Form(("item", "per_day"), names=_KEYED_BY_ITEM)
LOAN_LENGTHS = Form(("days",), ("item",))
OPEN_LOANS = Form(("item", "days"))
