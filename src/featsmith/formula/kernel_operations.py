"""Operations that run as Python kernels: on frames, records and Spark, but not in SQL."""

from featsmith.formula.signature import Operation

KERNEL_OPERATIONS: dict[str, Operation] = {}
