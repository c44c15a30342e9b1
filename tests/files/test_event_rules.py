"""A file and HTTP store the same event."""

import random

import pytest
from pydantic import ValidationError

from polytaste.errors import InvalidInput
from polytaste.services.importing import Request, run
from polytaste_models.data.events import EVENT_TYPES
from tests.store.helpers import post, stored_events

TYPES = [None, *EVENT_TYPES, "share", "it's mine", " Rating ", "DISLIKE"]


@pytest.mark.parametrize("seed", range(3))
def test_a_file_and_http_store_the_same_type_and_value(database, write, seed):
    pick = random.Random(seed)
    cases = [
        (kind, value)
        for kind in TYPES
        for value in (None, 0, 10 ** pick.uniform(-9, 12), -(10 ** pick.uniform(-9, 12)))
    ]
    pick.shuffle(cases)
    header, lines = "user,item,type,value\n", []
    for number, (kind, value) in enumerate(cases):
        line = f"file,{number},{kind or ''},{'' if value is None else value}\n"
        try:
            post(database, {"user_id": "http", "item_id": number, "type": kind, "value": value})
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            with pytest.raises(InvalidInput, match=f"line 2: {cause}"):
                run(database, Request(events=write(header + line)))
        else:
            lines.append(line)
    run(database, Request(events=write(header + "".join(lines))))
    stored = stored_events(database)
    from_file, over_http = ([row[1:4] for row in stored if row[0] == user] for user in ("file", "http"))
    assert from_file == over_http
    # Only the two spellings of a rating without a value are refused.
    assert len(from_file) == len(cases) - 2
