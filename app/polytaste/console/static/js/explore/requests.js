// Explore's requests. A subject is {user} or {picks}: a user's id, or the items of a visitor.

import { route } from "../api.js";

export function listRequest(subject, parameters) {
  return about(subject, "recommendations", { ...parameters, explain: true });
}

export function tastesRequest(subject, model) {
  return about(subject, "tastes", { model, n: 3 });
}

function about({ user, picks }, what, parameters) {
  if (!picks) return { path: route`v1/users/${user}/${what}`, query: parameters };
  const events = picks.map(({ item_id }) => ({ item_id }));
  return { method: "POST", path: `v1/${what}`, body: { events, ...parameters } };
}
