// Each list's mix of tastes against the person's own, and what diversifying gained and cost.

import { h } from "../dom.js";
import { percent } from "../format.js";
import { METRICS } from "../glossary.js";

export function mix(plain, varied, colours) {
  const [before, after] = [plain.explanation, varied.explanation];
  const own = varied.source === "personal" && bar("History", after.user_mix, colours);
  const kept = plain.items.filter((item) => varied.items.some(({ item_id }) => item_id === item.item_id));
  return [
    h("div.bars", own, bar("Plain", before.list_mix, colours), bar("Diversified", after.list_mix, colours)),
    h(
      "dl.gains",
      own && gain("Tastes covered", `${percent(before.taste_coverage)} → `, percent(after.taste_coverage)),
      gain(
        h("span", { title: METRICS.ild.meaning }, "Variety (ILD)"),
        `${before.ild.toFixed(2)} → `,
        after.ild.toFixed(2),
      ),
      gain("Items replaced", "", `${plain.items.length - kept.length} of ${plain.items.length}`),
    ),
  ];
}

function gain(label, before, after) {
  return h("div", h("dt", label), h("dd", before, h("b", after)));
}

function bar(label, mixture, colours) {
  const shares = new Map(Object.entries(mixture));
  const parts = colours.names.filter((name) => shares.has(name)).map((name) => [name, shares.get(name)]);
  const rest = 1 - parts.reduce((sum, [, share]) => sum + share, 0);
  if (rest > 0.005) parts.push([null, rest]);
  const describe = ([name, share]) => `${name ?? "Other"} ${percent(share)}`;
  const segments = parts.map(([name, share]) =>
    h(
      "div",
      { ...colours.paint(name, { "flex-grow": 100 * share }), title: describe([name, share]) },
      h("span", name ?? "Other"),
    ),
  );
  const description = `${label}: ${parts.map(describe).join(", ")}`;
  return [
    h("span", { "aria-hidden": "true" }, label),
    h("div.bar", { role: "img", "aria-label": description }, segments),
  ];
}
