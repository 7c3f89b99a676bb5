"""Features of IP addresses."""

from collections.abc import Iterator

from featsmith.formula.kernel_operations import IP_FACTS, SUBNET_BITS
from featsmith.formula.nodes import call
from featsmith.learn.changes import Change, Feature, Retire
from featsmith.learn.context import FitContext
from featsmith.learn.step import Step
from featsmith.table.schema import STRINGS, Variable


class IpParts(Step):
    """An address's version, flags for private, loopback, multicast and link-local, and its subnets as categories.

    IPv4 has the subnets `x_net8`, `x_net16` and `x_net24`, and IPv6 has `x_net48` and `x_net64`. They are made for
    the versions that occur in training, and are missing for an address of the other version. Text that is not an
    address gives missing values. The address leaves the output, though later steps can still read it.

    Private means not globally reachable, as in `ipaddress` from Python 3.13, whichever Python runs the recipe.
    Unlike there, ::ffff:10.0.0.1 is the IPv4 address that it wraps, since dual-stack servers log clients that way.

    >>> parts = fs.IpParts("ip").fit_transform(pl.DataFrame({"ip": ["10.1.2.3", "8.8.4.4"]}))
    >>> parts.select("ip_private", "ip_net16").rows()
    [(1, '10.1.0.0/16'), (0, '8.8.0.0/16')]
    """

    accepts, suits = STRINGS, ("address",)
    wants_labels = True

    def learn(self, columns: list[Variable], context: FitContext) -> Iterator[Change]:
        facts = [context.let(f"{column.name}_facts", call("ip_facts", column.value)) for column in columns]
        versions = [call("pick", vector, index=0) for vector in facts]
        extremes = context.rows.summarise(versions, "min", "max").T.tolist()
        for column, vector, version, seen in zip(columns, facts, versions, extremes, strict=True):
            yield Feature(f"{column.name}_version", version)
            for index, fact in enumerate(IP_FACTS[1:], start=1):
                yield Feature(f"{column.name}_{fact}", call("pick", vector, index=index).equal(1))
            for family in [family for family in SUBNET_BITS if family in seen] or [4]:
                for bits in SUBNET_BITS[family]:
                    yield Feature(
                        f"{column.name}_net{bits}", call("ip_subnet", column.value, version=family, bits=bits)
                    )
            yield Retire(column)
