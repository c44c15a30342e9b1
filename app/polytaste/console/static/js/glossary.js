// What the algorithms and the metrics mean, in a line each.

export const ALGORITHMS = {
  none: "Leaves the list in order of relevance.",
  polytaste: "Picks the item most likely to please a taste that is not yet served.",
  subprofile: "Recommends for each taste on its own, then shares the list among them.",
  xquad: "Shares the list among the user's categories.",
  mmr: "Picks items far from the nearest one already picked.",
  "max-sum": "Picks items far, on average, from those already picked.",
  swap: "Starts from the plain list and swaps out the items that add least variety.",
  dum: "Gives each taste a quota of places.",
  dpp: "Picks items that those already picked cannot stand in for.",
  calibrated: "Brings the list's mix of tastes close to the user's own.",
  coverage: "Discounts a taste each time that an item serves it.",
};

export const METRICS = {
  ndcg: { name: "nDCG", meaning: "Accuracy on held-out items." },
  alpha_ndcg: { name: "α-nDCG", meaning: "Accuracy, discounting repeated tastes." },
  err_ia: { name: "ERR-IA", meaning: "How soon each taste meets a hit." },
  ild: { name: "ILD", meaning: "Variety: the mean distance between items." },
  s_recall: { name: "S-recall", meaning: "The share of tastes that get a hit." },
};

// Variety as people see it. Versions trained by release 0.1.0 have none of these.
export const VISIBLE = {
  look_alikes: { name: "Look-alikes", meaning: "Items with nearly the categories of an earlier one." },
  families: { name: "Families", meaning: "Lists with four or more like titles." },
  categories_per_item: { name: "Categories per item", meaning: "A rise only looks like variety." },
  catalogue_coverage: { name: "Catalogue coverage", meaning: "The share of items that someone is shown." },
};
