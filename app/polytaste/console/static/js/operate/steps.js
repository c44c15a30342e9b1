// The way from an empty installation to a first list.

import { h } from "../dom.js";
import { plural } from "../format.js";
import { prose } from "../widgets.js";

export function steps({ events, trained }) {
  const importHint = prose(
    "Upload who did what with which item. To try made-up data, run `polytaste import --demo`.",
  );
  const list = [
    [
      "Import events",
      events ? `${plural(events, "event")} stored. An items file adds titles and categories.` : importHint,
    ],
    [
      "Train a model",
      trained ? "The model is being served." : "The defaults choose a recommender and λ for your data.",
    ],
    [
      "See the lists",
      trained
        ? h("a.button.primary", { href: "#explore" }, "Open Explore")
        : "Compare plain and diversified lists.",
    ],
  ];
  const current = trained ? 2 : events ? 1 : 0;
  return h(
    "ol.steps",
    list.map(([title, text], index) =>
      h(
        index < current ? "li.done" : "li",
        { "aria-current": index === current && "step" },
        h("span.number", index < current ? "✓" : index + 1),
        h("div", h("b", title), h("p", text)),
      ),
    ),
  );
}
