"""From the text of a rule to its tree. sqlglot parses, and sees only the words that rules may use."""

import re
from datetime import datetime
from typing import Any
from unicodedata import normalize

from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.parser import Parser
from sqlglot.tokens import Token, Tokenizer, TokenType  # type: ignore[attr-defined]

from polytaste_models.data.meaning import DAY
from polytaste_models.rules.expression import MAX_DEPTH, MAX_LENGTH, MAX_OPERATIONS, Fault, Name, Node
from polytaste_models.rules.operands import Operand, constant, interval

T = TokenType
_SIGNS = {T.NOT, T.DASH, T.PLUS}
_COMPARISONS = {T.EQ, T.NEQ, T.LT, T.LTE, T.GT, T.GTE}
_WORDS = {T.AND, T.OR, T.IN, T.BETWEEN, T.LIKE, T.ILIKE, T.IS, T.WHEN}
_OPERATORS = _SIGNS | _COMPARISONS | _WORDS | {T.STAR, T.SLASH, T.MOD}
_VALUES = {T.NUMBER, T.STRING, T.IDENTIFIER, T.VAR, T.TRUE, T.FALSE, T.NULL}
_KNOWN = (
    _OPERATORS | _VALUES | {T.L_PAREN, T.R_PAREN, T.CASE, T.THEN, T.ELSE, T.END, T.ESCAPE, T.COMMA, T.DOT}
)
_LITERALS = {T.DATE: {T.STRING}, T.TIMESTAMP: {T.STRING}, T.INTERVAL: {T.STRING, T.NUMBER, T.DASH}}
"""These are keywords only before a value."""
_UNEXPECTED = "This is not expected here."
_ALLOWED = "Rules have comparisons, arithmetic, AND, OR, NOT, IN, BETWEEN, LIKE, IS NULL and CASE."

_SYMBOLS: dict[type, tuple[str, str]] = {
    **{kind: ("compare", symbol) for kind, symbol in ((exp.EQ, "="), (exp.NEQ, "<>"), (exp.LT, "<"))},
    **{kind: ("compare", symbol) for kind, symbol in ((exp.LTE, "<="), (exp.GT, ">"), (exp.GTE, ">="))},
    **{kind: ("calculate", symbol) for kind, symbol in ((exp.Add, "+"), (exp.Sub, "-"), (exp.Mul, "*"))},
    **{kind: ("calculate", symbol) for kind, symbol in ((exp.Div, "/"), (exp.Mod, "%"))},
    **{kind: ("join", symbol) for kind, symbol in ((exp.And, "AND"), (exp.Or, "OR"))},
}
_SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3_600, "DAY": DAY, "WEEK": 7 * DAY}
_MONTHS = {"MONTH": 1, "YEAR": 12}
_MOST_MONTHS = 120_000
"""Ten thousand years, which is all that a date can span."""


def tree_of(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise Fault(f"An expression has at most {MAX_LENGTH:,} characters.", MAX_LENGTH)
    if found := re.search("[\0\ud800-\udfff]", text):
        raise Fault("This is no character of text.", found.start())
    tokens = _tokens(text)
    try:
        (tree,) = Parser().parse(tokens, text)
    except ParseError as error:
        place = error.errors[0].get("line"), error.errors[0].get("col")
        token = next((each for each in tokens if (each.line, each.col) == place), tokens[-1])
        cause = "The expression is unfinished." if token is tokens[-1] else _UNEXPECTED
        raise Fault(cause, token.start) from None
    return _node(tree, 0)


class _Tokenizer(Tokenizer):
    COMMANDS = set[TokenType]()
    """No word, such as `show`, starts a statement."""


def _tokens(text: str) -> list[Token]:
    tokenizer = _Tokenizer()
    try:
        tokens: list[Token] = tokenizer.tokenize(text)
    except TokenError:
        start = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        start += len(text[start:]) - len(text[start:].lstrip())
        raise Fault("This is never closed. Inside quotes, write a quote twice.", start) from None
    if not tokens:
        raise Fault("The expression is empty.")
    kinds = [None, *(token.token_type for token in tokens), None]
    for before, token, after in zip(kinds, tokens, kinds[2:], strict=False):
        _admit(token, text[token.start : token.end + 1], before, after)
    _check_size(tokens)
    return tokens


def _admit(token: Token, written: str, before: TokenType | None, after: TokenType | None) -> None:
    kind = token.token_type
    if token.comments:
        raise Fault("An expression has no comments.", token.start)
    if kind in _COMPARISONS and before in _COMPARISONS:
        raise Fault(_UNEXPECTED, token.start)
    known = kind in _KNOWN or after in _LITERALS.get(kind, ())
    if written.isidentifier() and (before is T.DOT or not known):
        # SQL has hundreds of keywords, such as `size` and `order`, that are good names.
        token.token_type, token.text = T.VAR, written
    elif not known:
        raise Fault(f"This is not allowed. {_ALLOWED}", token.start)
    if token.token_type in (T.VAR, T.IDENTIFIER) and after is T.L_PAREN:
        raise Fault(f"There are no functions. {_ALLOWED}", token.start)


def _check_size(tokens: list[Token]) -> None:
    """Before the parser, which recurses."""
    opened, signs, operators = list[TokenType](), [0], 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        kind = token.token_type
        if kind in (T.WHEN, T.THEN, T.ELSE, T.END) and opened[-1:] != [T.CASE]:
            raise Fault(_UNEXPECTED, token.start)
        if kind in (T.L_PAREN, T.CASE):
            opened.append(kind)
            signs.append(0)
        elif kind in (T.R_PAREN, T.END) and opened:
            del opened[-1], signs[-1]
        if kind in _SIGNS or kind is T.INTERVAL:
            signs[-1] += 1
        elif kind in _VALUES or kind in (T.R_PAREN, T.END):
            signs[-1] = 0
        if len(opened) + sum(signs) > MAX_DEPTH:
            raise Fault(f"An expression is at most {MAX_DEPTH} levels deep.", token.start)
        operators += kind in _OPERATORS and not (before and before.token_type is T.COMMA)
        if operators > MAX_OPERATIONS:
            raise Fault(f"An expression has at most {MAX_OPERATIONS} operators.", token.start)


def _node(tree: Any, start: int) -> Node:
    """`start` is that of what holds it, for a part in which sqlglot marks no place."""
    start = _start(tree, start)

    def node(operation: str, *parts: Any, detail: Any = None) -> Node:
        return Node(operation, start, tuple(_node(part, start) for part in parts), detail)

    if (value := _constant(tree, start)) is not None:
        return node("constant", detail=value)
    if known := _SYMBOLS.get(type(tree)):
        return node(known[0], tree.this, tree.expression, detail=known[1])
    escape, tree = (tree.expression, tree.this) if type(tree) is exp.Escape else (None, tree)
    match tree:
        case exp.Like() | exp.ILike():
            if escape is not None and not (escape.is_string and len(escape.name) == 1):
                raise Fault("ESCAPE takes one character in quotes.", start)
            found = node(
                "like", tree.this, tree.expression, detail=(escape and escape.name, type(tree) is exp.ILike)
            )
        case _ if escape is not None:
            raise Fault("ESCAPE follows LIKE.", start)
        case exp.Paren():
            found = _node(tree.this, start)
        case exp.Column():
            found = node("name", detail=_name(tree, start))
        case exp.Not():
            found = node("negate", tree.this)
        case exp.Neg():
            found = node("calculate", exp.Literal.number(-1), tree.this, detail="*")
        case exp.Is(expression=exp.Null()):
            found = node("missing", tree.this)
        case exp.Is(expression=exp.Boolean()):
            found = node("compare", tree.this, tree.expression, detail="=")
        case exp.Between():
            found = node("between", tree.this, tree.args["low"], tree.args["high"])
        case exp.In() if tree.args.get("field"):
            found = node("member", tree.this, tree.args["field"])
        case exp.In() if tree.expressions:
            found = node("among", tree.this, *tree.expressions)
        case exp.Case() if tree.args["ifs"]:
            branches = [part for each in tree.args["ifs"] for part in (each.this, each.args["true"])]
            subject = [tree.this] if tree.this else []
            found = node("case", *subject, *branches, tree.args.get("default") or exp.Null())
        case exp.Alias():
            raise Fault("An operator is missing before this.", _start(tree.args["alias"], start))
        case _:
            raise Fault(f"This is not understood. {_ALLOWED}", start)
    return Node("negate", start, (found,)) if tree.args.get("negate") else found


def _start(tree: Any, otherwise: int) -> int:
    while isinstance(tree, exp.Expression):
        if "start" in tree.meta:
            return int(tree.meta["start"])
        tree = tree.args.get("table") or tree.this
    return otherwise


def _constant(tree: Any, start: int) -> Operand | None:
    try:
        match tree:
            case exp.Null():
                return constant(None)
            case exp.Boolean():
                return constant(bool(tree.this))
            case exp.Literal():
                return constant(normalize("NFC", tree.name) if tree.is_string else float(tree.name))
            case exp.Neg(this=exp.Literal(is_number=True)):
                return constant(-float(tree.this.name))
            case exp.Cast(this=exp.Literal()):
                return constant(datetime.fromisoformat(tree.this.name))
            case exp.Interval():
                return _interval(tree, start)
    except ValueError:
        wanted = (
            "a time such as '2026-01-31' or '2026-01-31T12:00:00Z'" if type(tree) is exp.Cast else "a number"
        )
        raise Fault(f"This is not {wanted}.", start) from None
    return None


def _interval(tree: Any, start: int) -> Operand:
    unit, amount = tree.text("unit").upper().removesuffix("S"), tree.this
    if isinstance(amount, exp.Literal | exp.Neg):
        number = float(amount.sql().strip("'"))
        if unit in _SECONDS:
            return interval(number * _SECONDS[unit], 0)
        if unit in _MONTHS and abs(months := number * _MONTHS[unit]) <= _MOST_MONTHS and months.is_integer():
            return interval(0, int(months))
    raise Fault(f"Write an interval as INTERVAL '30' DAY, in {', '.join([*_SECONDS, *_MONTHS])}.", start)


def _name(column: Any, start: int) -> Name:
    owner, name = column.table.lower(), normalize("NFC", column.name)
    if column.db or owner not in ("", "user", "anchor") or not isinstance(column.this, exp.Identifier):
        raise Fault(
            "Only `user` and `anchor` can stand before a dot. Put other names in double quotes.", start
        )
    if not owner and name.lower() == "now" and not column.this.quoted:
        return Name("clock", "now")
    return Name(owner or "item", name)
