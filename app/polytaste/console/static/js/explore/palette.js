// A colour for each taste. A name always goes with it, so nothing rests on colour alone.

const COLOURS = 7;

/** The heaviest seven tastes get a colour each, the next seven the same colours striped, and the rest grey. */
export function palette(names) {
  const ranks = new Map(names.slice(0, 2 * COLOURS).map((name, rank) => [name, rank]));

  function colour(name) {
    return ranks.has(name) ? `var(--colour-${ranks.get(name) % COLOURS})` : "var(--colour-other)";
  }

  /** Attributes that paint an element and let it be highlighted with its taste. */
  function paint(name, style = {}) {
    const stripes = ranks.get(name) >= COLOURS ? "var(--stripes)" : "none";
    return {
      "data-taste": ranks.get(name) ?? "other",
      style: { "--colour": colour(name), "--pattern": stripes, ...style },
    };
  }

  return { names: [...ranks.keys()], paint };
}

/** While the pointer is on one taste, dim all that belongs to the others. */
export function highlightOnHover(root, selector) {
  const highlight = (taste) => {
    for (const element of root.querySelectorAll("[data-taste]")) {
      element.classList.toggle("dimmed", taste !== undefined && element.dataset.taste !== taste);
    }
  };
  root.addEventListener("pointerover", (event) => {
    if (event.pointerType === "mouse") highlight(event.target.closest(selector)?.dataset.taste);
  });
  root.addEventListener("pointerleave", () => highlight());
}
