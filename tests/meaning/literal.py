"""What events mean, read straight from the manual, one item at a time. It shares no code with the product."""

from math import inf, isnan, log2

WEIGHTS = {"cart": 2, "like": 4, "purchase": 4}
TAKES_BACK = {"return": "purchase", "remove_from_cart": "cart"}
SAME_AS = {
    "add_to_cart": "cart",
    "refund": "return",
    "view_item_list": "impression",
    "order completed": "purchase",
}


def in_time_order(events):
    return sorted(events, key=lambda event: -inf if isnan(event.time) else event.time)


def kind(event):
    return SAME_AS.get(event.type, event.type)


def amount(event):
    return 1 if isnan(event.value) or event.value == 0 else event.value


def units(events, name):
    return sum(amount(each) for each in events if kind(each) == name)


def all_returned(events):
    return 0 < units(events, "return") >= units(events, "purchase")


def against(opinion):
    """On a scale of 1 to 5."""
    return kind(opinion) == "dislike" or opinion.value < 3


def strength(events, weights=WEIGHTS):
    """Of one user's events on one item: above 0 for a like, -1 for a dislike."""
    opinion, counted, trade = None, [], []
    for event in in_time_order(events):
        if kind(event) in ("rating", "dislike", "like", "cart") and all_returned(trade):
            counted, trade = [], []
        if kind(event) in ("rating", "dislike"):
            opinion = event
        elif kind(event) != "impression":
            if opinion and against(opinion):
                later = event.time > opinion.time or (isnan(opinion.time) and not isnan(event.time))
                if kind(event) in ("like", "cart") or (kind(event) == "purchase" and later):
                    opinion, counted = None, []
            counted.append(event)
            trade.append(event)
    if opinion and against(opinion):
        return -1
    if all_returned(trade):
        return 0
    if opinion:
        return opinion.value
    signed = (
        -weights[TAKES_BACK[kind(each)]] if kind(each) in TAKES_BACK else weights.get(kind(each), 1)
        for each in counted
    )
    return log2(1 + max(sum(weight * amount(each) for weight, each in zip(signed, counted, strict=True)), 0))


def excludes(events, in_a_shop):
    kinds = set(map(kind, events))
    final = (
        kinds & {"purchase", "rating"}
        if in_a_shop
        else kinds - {"impression", "remove_from_cart"} - {"dislike"}
    )
    return bool(final) or strength(events) < 0


def by_item(events):
    return {
        item: [each for each in events if each.item_id == item]
        for item in sorted({each.item_id for each in events})
    }
