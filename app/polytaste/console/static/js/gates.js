// What stands in for a view that cannot be shown yet.

import { h } from "./dom.js";
import { keyForm } from "./keys.js";

export const GATES = {
  key: () =>
    gate(
      "Welcome to Polytaste",
      "The API key lets you explore. The admin key also lets you import data, train and roll back.",
      keyForm({ admin: false }),
    ),
  admin: () =>
    gate(
      "Operate needs the admin key",
      "It is where you import data, train models, roll back and watch traffic.",
      keyForm({ admin: true }),
    ),
  model: () =>
    gate(
      "No model is served yet",
      "Import your events and train once. Then the lists appear here.",
      h("a.button.primary", { href: "#operate" }, "Import and train"),
    ),
};

function gate(title, text, action) {
  return h("section.card.gate", h("h1", title), h("p", text), action);
}
