// The small pieces that every view is made of.

import { h } from "./dom.js";

let ids = 0;

export function newId() {
  return `id-${++ids}`;
}

export function card(title, ...children) {
  const id = newId();
  return h("section.card", { "aria-labelledby": id }, h("h2", { id }, title), ...children);
}

export function field(label, control, hint) {
  control.id ||= newId();
  const help = hint && h("small", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

/** Each choice is a value, or a [value, label] pair. */
export function options(choices) {
  return choices.map((choice) => {
    const [value, label] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value }, label);
  });
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** A form that the browser never submits, so that nothing typed in it can reach a URL. */
export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { onsubmit }, ...children);
}

/** Labelled figures, from [label, value, note] triples. */
export function figures(entries) {
  return h(
    "dl.figures",
    entries.map(([label, value, note]) => h("div", h("dt", label), h("dd", value, note && h("small", note)))),
  );
}

/** A table that scrolls sideways on a narrow screen. `rows` are `tr` elements. */
export function table(label, headings, rows) {
  const head = h(
    "tr",
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  return h(
    "div.scroller",
    { role: "group", "aria-label": label, tabindex: 0, "data-key": label },
    h("table", h("thead", head), h("tbody", rows)),
  );
}

export function cells(values) {
  return values.map((value) => h("td", value));
}

/** The console's own sentences, in which `backticks` mark a command. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}
