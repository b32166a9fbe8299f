"""What a setting's annotation says about its value."""

from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from msgspec import Meta, UnsetType, structs

from spamodds.settings.section import Section

NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


class Shape(NamedTuple):
    base: Any
    nullable: bool = False
    notes: tuple[Meta, ...] = ()

    @property
    def is_section(self) -> bool:
        return get_origin(self.base) is None and issubclass(self.base, Section)

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.base) if get_origin(self.base) is Literal else ()

    def fields(self) -> dict[str, "Shape"]:
        return fields_of(self.base)

    def note(self, name: str) -> Any:
        """One attribute of the annotation's `Meta`s, or None."""
        return next((value for meta in self.notes if (value := getattr(meta, name)) is not None), None)

    def extra(self, name: str) -> Any:
        return (self.note("extra") or {}).get(name)

    def expected(self) -> str:
        """The values that a plain setting takes, in words."""
        if self.choices:
            return " or ".join(self.choices)
        limits = [
            f"{words} {limit:,.15g}"
            for name, words in BOUNDS.items()
            if (limit := self.note(name)) is not None
        ]
        return ", ".join([NOUNS[self.base], *limits])


@cache
def fields_of(section: type[Section]) -> dict[str, Shape]:
    return {field.encode_name: shape_of(field.type) for field in structs.fields(section)}


def shape_of(annotation: Any) -> Shape:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner = shape_of(parts[0])
        return inner._replace(notes=inner.notes + parts[1:])
    if origin in (Union, UnionType):
        (main,) = (part for part in parts if part not in (NoneType, UnsetType))
        return shape_of(main)._replace(nullable=NoneType in parts)
    return Shape(annotation)
