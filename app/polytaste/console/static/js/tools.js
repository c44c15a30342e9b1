// The right of the masthead: which model, and which key.

import { fill, h } from "./dom.js";
import { askForKey } from "./keys.js";
import { chooseModel, session, signOut } from "./session.js";
import { button, options } from "./widgets.js";

export function drawTools(parent, onerror) {
  fill(parent, modelChoice(), h("a", { href: "docs" }, "API"), keyButton(onerror));
}

function modelChoice() {
  if (session.models.length < 2) return null;
  const select = h(
    "select",
    { "aria-label": "Model", "data-key": "model", onchange: () => chooseModel(select.value) },
    options(session.models.map((model) => model.name)),
  );
  select.value = session.model.name;
  return select;
}

function keyButton(onerror) {
  const attributes = { "data-key": "key" };
  if (session.access === "locked") return null;
  if (session.access === "open") return button("Enter key", () => askForKey({ admin: false }), attributes);
  const label = session.access === "admin" ? "Forget admin key" : "Forget API key";
  return button(label, () => signOut().catch(onerror), attributes);
}
