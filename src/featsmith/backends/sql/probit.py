"""The standard normal quantile, which no engine has: algorithm AS 241 (Wichura, 1988), good to 16 digits."""

from featsmith.backends.sql.bounds import Bounds
from featsmith.backends.sql.expressions import DEEPEST, Builder, Sql

# The paper's three ratios of polynomials, each as numerator and denominator, from the highest power down.
_CENTRE = (
    (2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
     13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665),
    (5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
     5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0),
)  # fmt: skip
_TAIL = (
    (0.0007745450142783414, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
     3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835),
    (1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457, 0.14810397642748008,
     0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0),
)  # fmt: skip
_FAR_TAIL = (
    (2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784, 0.026532189526576124,
     0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103),
    (2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05, 0.0007868691311456133,
     0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1.0),
)  # fmt: skip


def probit(sql: Builder, share: Sql) -> Sql:
    def ratio(polynomials: tuple[tuple[float, ...], ...]) -> str:
        texts = []
        for first, *rest in polynomials:
            text = sql.dialect.number(first)
            for coefficient in rest:
                text = f"({text} * {{1}} + {sql.dialect.number(coefficient)})"
            texts.append(text)
        return " / ".join(texts)

    share = sql.store(share)
    central = "ABS({0} - 5e-1) <= 4.25e-1"
    nearer_end = "CASE WHEN {0} < 5e-1 THEN {0} ELSE 1 - {0} END"
    tail = sql.store(sql.fill(f"CASE WHEN {{0}} > 0 AND {{0}} < 1 THEN SQRT(-LN({nearer_end})) END", share))
    point = sql.fill(
        f"CASE WHEN {{1}} IS NULL THEN NULL WHEN {central} THEN 1.80625e-1 - ({{0}} - 5e-1) * ({{0}} - 5e-1) "
        "WHEN {1} <= 5 THEN {1} - 1.6e0 ELSE {1} - 5 END",
        share,
        tail,
    )
    return sql.fill(
        f"CASE WHEN {central} THEN ({{0}} - 5e-1) * {ratio(_CENTRE)} WHEN {{2}} <= 5 THEN SIGN({{0}} - 5e-1) * "
        f"{ratio(_TAIL)} ELSE SIGN({{0}} - 5e-1) * {ratio(_FAR_TAIL)} END",
        share,
        sql.store(point),
        tail,
        bounds=Bounds(-39, 9, 1e-17),
    )._replace(depth=DEEPEST)
