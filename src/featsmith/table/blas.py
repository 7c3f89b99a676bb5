"""BLAS rounds differently on more threads, so what is learnt through it is learnt on one."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

from featsmith.table.process_wide import shared

_libraries = cache(ThreadpoolController)


@shared
def one_blas_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit
