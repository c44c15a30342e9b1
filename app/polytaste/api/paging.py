"""Pages of stored records. A cursor holds the last one's place in the order, so no write shifts a page."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from polytaste.errors import InvalidInput
from polytaste.services.serving import cursors

Place = TypeVar("Place")
Record = TypeVar("Record")


class Pager(Generic[Place]):
    def __init__(self, form: TypeAdapter[Place]) -> None:
        self._form = form

    def after(self, cursor: str | None) -> Place | None:
        try:
            return self._form.validate_json(cursors.decode(cursor)) if cursor else None
        except ValidationError:
            raise InvalidInput("cursor: This cursor is from another route.", field="cursor") from None

    def next_cursor(self, found: Sequence[Record], n: int, place: Callable[[Record], Place]) -> str | None:
        """`found` has one record more than the `n` of the page, unless the page is the last."""
        if len(found) <= n:
            return None
        text = self._form.dump_json(place(found[n - 1]))
        return cursors.encode(text + b" " * (-len(text) % cursors.ITEM_BYTES))
