// Options for a file that the server cannot read unaided. They carry the names of `polytaste import`'s flags,
// which is what the server's messages call them.

import { fill, h } from "../dom.js";
import { button, field, form, newId, options } from "../widgets.js";

const ROLES = [
  ..."user item value type timestamp event_id order price line_total status".split(" "),
  ..."title categories weight text vector hidden attributes interests".split(" "),
];

const OPTIONS = [
  ["event_type", "Event type", "purchase"],
  ["rating_scale", "Rating scale", "1:5"],
  ["date_format", "Date format", "day-first"],
  ["decimal", "Decimal mark", ","],
  ["category_separator", "Category separator", "|"],
  ["encoding", "Encoding", "cp1252"],
  ["type_as", "Types to rename", "skip=dislike, hide=dislike"],
  ["unrated", "Seen, not rated", "0"],
  ["missing", "Words for an empty cell", "NULL, guest"],
  ["ids", "Doubtful ids", "as-written"],
  ["sheet", "Sheet", "Orders"],
  ["header_line", "Header line", "3"],
];
const LISTS = ["type_as", "unrated", "missing"];

const FLAGS = [
  ["no_header", "There is no header"],
  ["skip_bad_rows", "Leave out bad rows"],
  ["new_items", "The items are new"],
];

const flag = (name) => h("code", `--${name.replaceAll("_", "-")}`);

export function readingOptions({ onedit, onapply }) {
  const headers = h("datalist", { id: newId() });
  const columns = h("div.columns");
  const inputs = new Map(OPTIONS.map(([name]) => [name, h("input", { autocapitalize: "off" })]));
  const fields = OPTIONS.map(([name, label, example]) =>
    field(label, inputs.get(name), [flag(name), " such as ", h("code", example)]),
  );
  const boxes = new Map(FLAGS.map(([name]) => [name, h("input", { type: "checkbox" })]));
  const entries = form(
    onapply,
    h(
      "p.muted",
      h("code", "--column"),
      " gives a role to a column with an unusual name. An empty name leaves the role out.",
    ),
    columns,
    button("Name another column", () => addColumn().focus(), { class: "link" }),
    headers,
    h("div.fields", fields),
    FLAGS.map(([name, label]) => h("label", boxes.get(name), ` ${label}: `, flag(name))),
    h("button", "Preview again"),
  );
  entries.addEventListener("input", onedit);
  const element = h("details", h("summary", "Reading options"), entries);

  function addColumn() {
    const role = h("select", options([["", "Choose…"], ...ROLES]));
    const name = h("input", { list: headers.id, autocapitalize: "off" });
    columns.append(h("div.row", field("Role", role), field("Column name", name)));
    return role;
  }

  function query() {
    const column = [...columns.children]
      .map((row) => [row.querySelector("select").value, row.querySelector("input").value])
      .filter(([role]) => role)
      .map((pair) => pair.join("="));
    const given = [...inputs]
      .filter(([, input]) => input.value)
      .map(([name, { value }]) => [name, LISTS.includes(name) ? value.split(/\s*,\s*/) : value]);
    const ticked = [...boxes].filter(([, box]) => box.checked).map(([name]) => [name, true]);
    return { column, ...Object.fromEntries([...given, ...ticked]) };
  }

  function reset() {
    entries.reset();
    fill(columns);
    addColumn();
    element.open = false;
  }

  /** Open the options that a refusal asks for, with a row ready for the column that it names. */
  function offer(refusal) {
    element.open ||= /--[a-z]/.test(refusal);
    const wanted = refusal.match(/--column (\w+)=NAME/)?.[1];
    const roles = [...columns.querySelectorAll("select")];
    if (!ROLES.includes(wanted) || roles.some((role) => role.value === wanted)) return;
    (roles.find((role) => !role.value) ?? addColumn()).value = wanted;
  }

  function suggest(names) {
    fill(headers, options([...new Set(names)]));
  }

  reset();
  return { element, query, reset, offer, suggest };
}
