"""Keeps threads that handle large pages from holding on to the memory that they have freed."""

from contextlib import suppress
from functools import cache

_M_MMAP_THRESHOLD = -3  # the option's number in glibc's malloc.h
_LARGE_BYTES = 128 * 1024  # glibc's own value at the start


@cache
def give_back_large_blocks() -> None:
    """From now on, have glibc return each large block to the system as soon as it is freed.

    Left alone, it learns to keep blocks of up to 32 MiB, and does so for each thread apart. That
    takes an instance from about 100 MiB to 300 over a few batches of large pages.
    """
    with suppress(ImportError, AttributeError, OSError, TypeError):  # It may not be glibc.
        import ctypes  # Only a batch pays for this import.

        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
