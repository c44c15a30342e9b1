// A search box with suggestions, following the ARIA combobox pattern.

import { fill, h } from "../dom.js";
import { latest } from "../latest.js";
import { notice } from "../notice.js";
import { newId } from "../widgets.js";

/**
 * `find(text, signal)` resolves to [{label, note, value}], and `choose(value)` takes the one chosen.
 * Enter with no suggestion marked calls `enter(text, suggestions)`.
 */
export function search({ placeholder, find, choose, enter }) {
  const list = h("ul.suggestions", {
    id: newId(),
    role: "listbox",
    "aria-label": "Suggestions",
    tabindex: -1,
  });
  const input = h("input", {
    type: "text",
    role: "combobox",
    placeholder,
    maxlength: 200,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    oninput: () => suggest(),
    onclick: () => suggest(),
    onfocus: () => input.select(),
    onblur: close,
    onkeydown,
  });
  const message = notice();
  const run = latest((error) => message.fail(error, { again: retry }));
  let found = [];
  let marked = -1;

  function suggest(then = open) {
    mark(-1);
    run(async (signal) => {
      found = await find(input.value, signal);
      message.clear();
      then();
    });
  }

  function retry() {
    input.focus();
    suggest();
  }

  function open() {
    const rows = found.map(({ label, note }, index) =>
      h("li", { id: newId(), role: "option", onclick: () => pick(index) }, label, note && h("small", note)),
    );
    fill(
      list,
      rows.length ? rows : h("li.muted", { role: "option", "aria-disabled": "true" }, "Nothing matches."),
    );
    reveal(true);
  }

  function close() {
    run(() => {});
    reveal(false);
  }

  function reveal(visible) {
    list.hidden = !visible;
    input.ariaExpanded = String(visible);
    mark(-1);
  }

  function mark(index) {
    marked = index;
    [...list.children].forEach((row, at) => (row.ariaSelected = String(at === index)));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  function pick(index) {
    close();
    choose(found[index].value);
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (list.hidden) return suggest();
      const next = event.key === "ArrowDown" ? marked + 1 : Math.max(marked, 0) - 1;
      if (found.length) mark((next + found.length) % found.length);
    } else if (event.key === "Enter" && marked >= 0) {
      pick(marked);
    } else if (event.key === "Enter" && input.value) {
      // The suggestions on show may be those of an earlier keystroke.
      suggest(() => (enter(input.value, found) ? close() : open()));
    } else if (event.key === "Escape") {
      close();
    }
  }

  // A press on the list would otherwise blur the input, which closes the list before the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  reveal(false);
  return { input, list, message: message.element };
}
