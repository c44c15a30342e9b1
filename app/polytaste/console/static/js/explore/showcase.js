// Finding users whose lists show what diversity does.

import { send } from "../api.js";

const SAMPLE = 24;

/** The ids of a few users, those whose list changes most between λ 0 and λ 1 first. */
export async function showcase(model, algorithm, signal) {
  const { user_ids } = await send({ path: "v1/users", query: { n: SAMPLE } }, { signal });
  const lists = (lambda) => {
    const body = { user_ids, model, algorithm, lambda, explain: true };
    return send({ method: "POST", path: "v1/recommendations/batch", body }, { signal });
  };
  const [plain, varied] = await Promise.all([lists(0), lists(1)]);
  return user_ids
    .map((id, index) => ({ id, contrast: contrast(plain.results[index], varied.results[index]) }))
    .sort((a, b) => b.contrast - a.contrast)
    .map(({ id }) => id);
}

function contrast(plain, varied) {
  if (plain.source !== "personal") return -Infinity;
  const newcomers = varied.items.filter((item) => item.reason.base_rank > plain.items.length).length;
  return mismatch(plain) - mismatch(varied) + newcomers / 20;
}

/** The share of the user's interest that a list leaves unserved. */
function mismatch({ explanation }) {
  const listed = new Map(Object.entries(explanation.list_mix));
  const shortfalls = Object.entries(explanation.user_mix).map(
    ([taste, share]) => share - (listed.get(taste) ?? 0),
  );
  return shortfalls.reduce((sum, shortfall) => sum + Math.max(shortfall, 0), 0);
}
