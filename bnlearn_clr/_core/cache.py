"""A cache whose limit is in bytes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

_CACHE_BYTES = 2**27


class Cache:
    """Keeps the most recently used values, up to a fixed number of bytes."""

    def __init__(self, size_of: Callable[[Any], int]) -> None:
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._size_of, self._bytes = size_of, 0

    def find(self, key: Hashable) -> Any:
        """The value, or None."""
        return self._values.get(key)

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key in self._values:
            self._values.move_to_end(key)
            return self._values[key]
        value = self._values[key] = make()
        self._bytes += self._size_of(value) + 1000
        while self._bytes > _CACHE_BYTES:
            self._bytes -= self._size_of(self._values.popitem(last=False)[1]) + 1000
        return value
