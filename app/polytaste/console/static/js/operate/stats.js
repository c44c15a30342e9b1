// How much is stored, and what the server has answered.

import { count, percent } from "../format.js";
import { card, figures } from "../widgets.js";

export function statCards({ users, items, events, traffic }) {
  return [
    card(
      "Data",
      figures([
        ["Users", count(users)],
        ["Items", count(items)],
        ["Events", count(events)],
      ]),
    ),
    card(
      "Traffic since the server started",
      figures([
        ["Requests", count(traffic.requests), "the console's too"],
        ["Lists", count(traffic.lists), "for users and visitors"],
        ["Fallback share", percent(traffic.fallback_share, 1), "had no usable history"],
        ["Live events", count(traffic.events)],
        ["Server errors", count(traffic.server_errors)],
      ]),
    ),
  ];
}
