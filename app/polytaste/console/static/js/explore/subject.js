// Choosing whose list to see: a stored user, or a visitor made of a few items.

import { send } from "../api.js";
import { fill, h } from "../dom.js";
import { itemName } from "../format.js";
import { session } from "../session.js";
import { button, card, field } from "../widgets.js";
import { search } from "./search.js";

const SUGGESTIONS = 8;

export function subjectPicker({ onchange, onnext }) {
  let user = null;
  let picks = [];

  const users = search({
    placeholder: "Search by id",
    find: findUsers,
    choose: chooseUser,
    enter: (text, found) =>
      chooseUser(found.some(({ value }) => value === text) ? text : text.trim() || text),
  });
  const items = search({
    placeholder: "Search by title or id",
    find: findItems,
    choose: addPick,
    enter: (_, found) => found.length > 0 && addPick(found[0].value),
  });
  const picked = h("ul.picks", { "aria-label": "Picked items" });
  const userPane = h("div.row", box("User id", users), button("Next example", onnext));
  const visitorPane = h("div", box("Add an item", items), picked);
  const [asUser, asVisitor] = [0, 1].map(() =>
    h("input", { type: "radio", name: "subject", onchange: changed }),
  );
  const modes = h(
    "div.segments",
    { role: "radiogroup", "aria-label": "Kind of person" },
    h("label", asUser, "A user"),
    h("label", asVisitor, "A visitor"),
  );

  function chooseUser(id) {
    setUser(id);
    onchange();
    return true;
  }

  function setUser(id) {
    user = users.input.value = id;
    asUser.checked = true;
    draw();
  }

  function addPick(item) {
    picks = [...picks.filter((pick) => pick.item_id !== item.item_id), item];
    items.input.value = "";
    changed();
    return true;
  }

  function removePick(item) {
    picks = picks.filter((pick) => pick !== item);
    changed();
    // The button that had the focus is gone.
    (picked.querySelector("button") ?? items.input).focus();
  }

  function changed() {
    draw();
    onchange();
  }

  function draw() {
    userPane.hidden = asVisitor.checked;
    visitorPane.hidden = !asVisitor.checked;
    const remove = (item) =>
      button("×", () => removePick(item), { "aria-label": `Remove ${itemName(item)}` });
    fill(
      picked,
      picks.map((item) => h("li", h("span", itemName(item)), remove(item))),
    );
  }

  asUser.checked = true;
  draw();
  return {
    element: card("Recommend for", modes, userPane, visitorPane, users.message, items.message),
    /** With no user chosen, as in a store that has none, the subject is a visitor. */
    subject: () => (asVisitor.checked || user === null ? { picks } : { user }),
    setUser,
  };
}

function box(label, { input, list }) {
  const element = field(label, input);
  element.append(list);
  return element;
}

async function findUsers(q, signal) {
  const { user_ids } = await send({ path: "v1/users", query: { q, n: SUGGESTIONS } }, { signal });
  return user_ids.map((id) => ({ label: id, value: id }));
}

async function findItems(q, signal) {
  const request = q.trim()
    ? { path: "v1/items", query: { q, n: SUGGESTIONS } }
    : { path: "v1/popular", query: { model: session.model.name, n: SUGGESTIONS } };
  const { items } = await send(request, { signal });
  return items.map((item) => ({
    label: itemName(item),
    note: Object.keys(item.categories ?? {})
      .slice(0, 3)
      .join(", "),
    value: item,
  }));
}
