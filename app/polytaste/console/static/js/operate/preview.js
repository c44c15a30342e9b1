// How the server understood a file.

import { h } from "../dom.js";
import { count, moment, plural } from "../format.js";
import { cells, figures, table } from "../widgets.js";

export function preview(summary) {
  const totals = ["events", "users", "items", "categories"].filter((name) => summary[name]);
  return h(
    "section.preview",
    { "aria-label": "Preview" },
    h("h3", "How it was read"),
    figures(totals.map((name) => [name[0].toUpperCase() + name.slice(1), count(summary[name])])),
    summary.files.map(columns),
    h(
      "ul.facts",
      facts(summary).map((fact) => h("li", fact)),
    ),
    summary.notes.map((note) => h("p.message.warning", note)),
    sample(
      "First events",
      ["User", "Item", "Type", "Value", "Time (UTC)"],
      summary.sample_events,
      (event) => [event.user_id, event.item_id, event.type, event.value, moment(event.timestamp, "UTC")],
    ),
    sample("First bad rows", ["Place", "Cause"], summary.first_bad_rows, (row) => [row.place, row.cause]),
    sample("First items", ["Item", "Title", "Categories"], summary.sample_items, (item) => [
      item.item_id,
      item.title,
      Object.keys(item.categories ?? {})
        .slice(0, 8)
        .join(", "),
    ]),
  );
}

function columns(file) {
  const role = ([name, headers]) => h("li", h("code", headers.join(" + ")), " → ", h("b", name));
  return h(
    "div",
    h("p", h("b", file.name), `: ${file.format}, ${plural(file.rows, "row")}`),
    h(
      "ul.roles",
      Object.entries(file.columns).map(role),
      file.ignored.length > 0 && h("li.muted", `Ignored: ${file.ignored.join(", ")}`),
    ),
  );
}

function facts(summary) {
  const types = Object.entries(summary.event_types).map(([type, events]) => `${count(events)} ${type}`);
  const { first_time, last_time, rating_scale, rows_without_user, repeated_event_ids, events_without_time } =
    summary;
  return [
    types.length && `Event types: ${types.join(", ")}`,
    summary.event_types.rating && rating_scale && `Rating scale: ${rating_scale.join(" to ")}`,
    first_time && `From ${moment(first_time, "UTC")} to ${moment(last_time, "UTC")} UTC`,
    events_without_time && `${plural(events_without_time, "event")} without a time`,
    rows_without_user && `${plural(rows_without_user, "row")} without a user, left out`,
    summary.rows_about_no_item && `${plural(summary.rows_about_no_item, "row")} about no item, left out`,
    summary.cancelled_rows && `${plural(summary.cancelled_rows, "row")} of cancelled orders, left out`,
    summary.erased_rows && `${plural(summary.erased_rows, "row")} of what was erased, left out`,
    summary.bad_rows && `${plural(summary.bad_rows, "bad row")}, left out`,
    repeated_event_ids && `${plural(repeated_event_ids, "repeated event id")}, counted once`,
  ].filter(Boolean);
}

function sample(label, headings, records, values) {
  return (
    records.length > 0 &&
    table(
      label,
      headings,
      records.map((record) => h("tr", cells(values(record)))),
    )
  );
}
