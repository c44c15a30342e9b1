// The plain list beside the diversified one, with a line from each item's old place to its new one.

import { fill, h, svg } from "../dom.js";
import { itemName, itemNames, setting } from "../format.js";

const CALM = matchMedia("(prefers-reduced-motion: reduce)");

export function lists() {
  const plainList = h("ol.items", { "aria-label": "Plain list" });
  const variedList = h("ol.items", { "aria-label": "Diversified list" });
  const links = svg("svg.links", { preserveAspectRatio: "none", "aria-hidden": "true" });
  const caption = h("small", { role: "status" });
  const remark = h("p.remark");
  let places = new Map();

  function draw(plain, varied, colours) {
    const before = places;
    places = new Map(varied.items.map((item, place) => [item.item_id, place]));
    caption.textContent = varied.algorithm === "none" ? "no re-ranking" : setting(varied);
    fill(remark, remarkOn(varied));
    fill(
      plainList,
      plain.items.map((item, place) => plainRow(item, place, places.has(item.item_id), colours)),
    );
    fill(
      variedList,
      varied.items.map((item, place) => variedRow(item, place, colours)),
    );
    drawLinks(links, plain.items, places, colours);
    if (before.size && !CALM.matches) {
      varied.items.forEach((item, place) =>
        slide(variedList.children[place], before.get(item.item_id), place),
      );
    }
  }

  const element = h(
    "section.card.lists",
    { "aria-label": "Lists" },
    remark,
    h("div.plain", h("h2", "Plain", h("small", "by relevance alone, λ 0")), plainList),
    links,
    h("div.varied", h("h2", "Diversified", caption), variedList),
    h(
      "small.key",
      "An item has the colour of the taste that it serves in that list. The mix counts all its categories.",
    ),
  );
  return { element, draw };
}

function remarkOn(list) {
  if (!list.items.length) return "Nothing is left to recommend: every item has been seen or is hidden.";
  return (
    list.source === "popular" &&
    "There is no usable history, so these are popular items: the fallback answer."
  );
}

function row(item, place, colours, detail, end) {
  const taste = item.reason.taste;
  return h(
    "li",
    colours.paint(taste),
    h("span.rank", place + 1),
    h("i.swatch"),
    h(
      "div",
      h("span.title", { title: itemName(item) }, itemName(item)),
      h(
        "small",
        { title: detail },
        taste ? h("b", { title: taste }, taste) : "outside these tastes",
        detail && ` · ${detail}`,
      ),
    ),
    end,
  );
}

function plainRow(item, place, kept, colours) {
  return row(item, place, colours, null, !kept && h("span.move.out", "dropped"));
}

function variedRow(item, place, colours) {
  const { because, base_rank } = item.reason;
  const reason = because.length ? `because of ${itemNames(because)}` : null;
  return row(item, place, colours, reason, move(base_rank, place + 1));
}

function move(from, to) {
  const [kind, sign, words] = from > to ? ["up", "▲", "Up"] : ["down", "▼", "Down"];
  const label = from === to ? "Did not move" : `${words} from place ${from}`;
  const attributes = { role: "img", "aria-label": label, title: label };
  return from === to
    ? h("span.move", attributes, "=")
    : h(`span.move.${kind}`, attributes, `${sign} ${Math.abs(from - to)}`);
}

/** Rows have one height, so the drawing can count in rows. */
function drawLinks(links, items, places, colours) {
  links.setAttribute("viewBox", `0 0 1 ${items.length}`);
  links.style.setProperty("--rows", items.length);
  const curves = items.map((item, place) => {
    if (!places.has(item.item_id)) return null;
    const [from, to] = [place + 0.5, places.get(item.item_id) + 0.5];
    return svg("path", { ...colours.paint(item.reason.taste), d: `M0 ${from}C.5 ${from} .5 ${to} 1 ${to}` });
  });
  fill(links, curves);
}

function slide(element, from, to) {
  if (from === to) return;
  const start =
    from === undefined ? { opacity: 0.2, translate: "12px 0" } : { translate: `0 ${100 * (from - to)}%` };
  element.animate([start, { opacity: 1, translate: "0 0" }], { duration: 180, easing: "ease-out" });
}
