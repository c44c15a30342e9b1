"""A large body that is checked in pieces means what it would as a whole."""

import json
import random

import pytest
from pydantic import ValidationError

from polytaste.api import inputs, pieces
from polytaste.api.schemas.requests import EventsBody, ItemsBody, RerankBody, VisitorBody


def awkward(count, **fields):
    """Records whose ids look like JSON's own punctuation."""
    choose = random.Random(count).choices
    return [{"item_id": "".join(choose('"\\,[]{}é', k=20)) + f"{n}\\", **fields} for n in range(count)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("model", "body"),
    [
        (RerankBody, {"tastes": ["a", "b"], "candidates": awkward(2000, score=1, vector=[1, 2.5]), "n": 3}),
        (VisitorBody, {"events": awkward(3000, value=4), "exclude": [1, 2], "lambda": 0.5}),
        (EventsBody, {"events": awkward(3000, user_id=7)}),
        (ItemsBody, {"items": awkward(2000, categories={"x": 1})}),
    ],
    ids=["rerank", "visitor", "events", "items"],
)
def test_pieces_add_up_to_the_whole(model, body, indent):
    text = json.dumps(body, indent=indent, ensure_ascii=bool(indent)).encode()
    assert pieces.parse(model, text) == model.model_validate_json(text, strict=True)


RECORDS = json.dumps(awkward(4000))[1:-1]


@pytest.mark.parametrize(
    "text",
    [
        '{"events": [RECORDS, {"item_id": "a", "value": "5"}]}',
        '{"events": [RECORDS, RECORDS]}',
        '{"events": [RECORDS' + " " * 40_000 + ",]}",
        '{"events": [RECORDS}}',
        '{"events": [RECORDS], "n": 0}',
        '{"events": [RECORDS',
        '{"exclude": [RECORDS]}',
        "[[RECORDS]]",
    ],
    ids=range(8),
)
def test_a_fault_is_named_as_in_the_whole(text):
    body = text.replace("RECORDS", RECORDS).encode()
    with pytest.raises(ValidationError) as whole:
        VisitorBody.model_validate_json(body, strict=True)
    with pytest.raises(ValidationError) as cut:
        inputs.parse_body(VisitorBody, body)
    assert [(each["loc"], each["msg"]) for each in cut.value.errors()] == [
        (each["loc"], each["msg"]) for each in whole.value.errors()
    ]


def test_the_last_of_two_lists_with_one_name_counts():
    body = f'{{"events": [{RECORDS}], "events": [{{"item_id": "z"}}]}}'.encode()
    assert [each.item_id for each in inputs.parse_body(VisitorBody, body).events] == ["z"]
