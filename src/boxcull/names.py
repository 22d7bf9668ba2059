"""Class names: the table from id to name, and looking classes up by either."""

import difflib
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

NamesLike: TypeAlias = Sequence[str] | Mapping[Any, str]


class ClassNames(Mapping[int, str]):
    """A read-only mapping from class id to name. Ids may have gaps, and names may repeat."""

    def __init__(self, names: dict[int, str]) -> None:
        self._names = names

    def __getitem__(self, class_id: int) -> str:
        return self._names[class_id]

    def __iter__(self) -> Iterator[int]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __hash__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(self._names)

    @cached_property
    def count_from_zero(self) -> bool:
        """Whether the ids are 0, 1, 2 and so on, as a model's are."""
        return not self._names or (min(self._names) == 0 and max(self._names) == len(self) - 1)

    def labels(self, class_ids: Iterable[int]) -> list[str]:
        return [self._names.get(class_id) or str(class_id) for class_id in class_ids]

    @cached_property
    def _ids(self) -> dict[str, list[int]]:
        ids: dict[str, list[int]] = {}
        for class_id, name in self._names.items():
            ids.setdefault(name, []).append(class_id)
        return ids

    def ids_of(self, key: object, option: str) -> list[int]:
        """The ids that a name or an id stands for. Digits that name no class are an id."""
        if not isinstance(key, str):
            return [_as_id(key, option)]
        if key in self._ids:
            return self._ids[key]
        if key.removeprefix("-").isdecimal():
            return [int(key)]
        if not self:
            raise ValueError(
                f"{option} names the class {key!r}, but no class names are known: "
                "pass class_names, or use class ids"
            )
        close = difflib.get_close_matches(key.lower(), self._ids, 1)
        known = ", ".join(map(repr, list(self._ids)[:10])) + (", ..." if len(self) > 10 else "")
        cure = f"did you mean {close[0]!r}?" if close else f"the classes are {known}"
        raise ValueError(f"{option} names the unknown class {key!r}: {cure}")

    def with_labels(
        self, labels: Sequence[str], class_ids: list[int] | None
    ) -> tuple["ClassNames", list[int]]:
        """These names plus those of labelled rows, and the rows' ids: new ones where needed."""
        if class_ids is None:
            ids = {name: class_id for class_id, name in self._names.items()}
            new = [label for label in dict.fromkeys(labels) if label not in ids]
            ids |= {label: n for n, label in enumerate(new, max(self, default=-1) + 1)}
            class_ids = [ids[label] for label in labels]
        pairs = dict.fromkeys(zip(class_ids, labels, strict=True))
        return self.union([self, *(as_class_names(dict([pair])) for pair in pairs)]), class_ids

    @classmethod
    def union(cls, tables: Iterable["ClassNames"]) -> "ClassNames":
        distinct = list({id(table): table for table in tables}.values())
        if len(distinct) == 1:
            return distinct[0]
        merged: dict[int, str] = {}
        for table in distinct:
            for class_id, name in table._names.items():
                if merged.setdefault(class_id, name) != name:
                    raise ValueError(
                        f"class {class_id} is both {merged[class_id]!r} and {name!r}: "
                        "give each class one id and one name first"
                    )
        return cls(merged)


NO_NAMES = ClassNames({})


def as_class_names(names: NamesLike | None) -> ClassNames:
    """From a list in id order, or a mapping by id (as JSON and TOML have it, too: in digits)."""
    if names is None:
        return NO_NAMES
    if type(names) is ClassNames:
        return names
    if isinstance(names, Mapping):
        table = {
            key if type(key) is int else _as_id(key, "class_names"): name
            for key, name in names.items()
        }
    elif isinstance(names, Iterable) and not isinstance(names, str | bytes | set | frozenset):
        table = dict(enumerate(names))
    else:
        raise ValueError(f"class_names must be a list of names or a mapping by id, not {names!r}")
    if set(map(type, table.values())) != {str}:
        table = {class_id: str(name) for class_id, name in table.items()}
    return ClassNames(table)


def _as_id(key: Any, option: str) -> int:
    try:
        if isinstance(key, str) or (isinstance(key, float) and key.is_integer()):
            return int(key)
        return operator.index(key)
    except (TypeError, ValueError):
        raise ValueError(f"{option} has {key!r} where a class id belongs") from None


def printable(text: str) -> str:
    """The text with control characters escaped, so that a label cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
