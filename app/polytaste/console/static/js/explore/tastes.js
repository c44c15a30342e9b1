// A person's tastes, each with its weight and the history behind it.

import { h } from "../dom.js";
import { itemNames, percent, plural } from "../format.js";

export function tasteList(tastes, colours, subject) {
  if (!tastes.length) return h("p.muted", withoutTastes(subject));
  return h(
    "ul.tastes",
    tastes.map((taste) => {
      const history = `${plural(taste.size, "item")}: ${itemNames(taste.items)}`;
      return h(
        "li",
        colours.paint(taste.name),
        h("i.swatch"),
        h("b", taste.name),
        h("span", percent(taste.weight)),
        h("small", { title: history }, history),
      );
    }),
  );
}

function withoutTastes({ user, picks }) {
  if (!picks) return `No tastes are known for user “${user}”. Check the id, or send events for them.`;
  if (picks.length) return "These items show no taste yet. Add a few better-known ones.";
  return "Add a few items that this visitor likes, from more than one category. Nothing is stored.";
}
