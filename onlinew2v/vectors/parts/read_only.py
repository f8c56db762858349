"""A list and a dict that all callers can share, since none of them can change it."""

from typing import Any, NoReturn


def _refuse(self: Any, *arguments: Any, **options: Any) -> NoReturn:
    raise TypeError(
        "index_to_key and key_to_index are read-only; change a copy, such as wv.index_to_key.copy()"
    )


class ReadOnlyList(list[str]):
    """Its slices, copies and pickles are plain lists."""

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)


class ReadOnlyDict(dict[str, int]):
    """Its copies and pickles are plain dicts."""

    clear = pop = popitem = setdefault = update = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)
