// Importing a file: first a dry run to show how it reads, then the real thing.

import { upload } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes, percent, plural } from "../format.js";
import { latest } from "../latest.js";
import { notice } from "../notice.js";
import { button, card, field, options } from "../widgets.js";
import { preview } from "./preview.js";
import { readingOptions } from "./reading.js";

const KINDS = [
  ["events", "Events: user, item, rating or quantity, time"],
  ["items", "Items: item, title, categories"],
  ["users", "Users: user, and the columns that you name as attributes"],
  ["archive", "A MovieLens or Last.fm zip"],
];

export function importing(onimported) {
  let file = null;

  const message = notice();
  const run = latest(fail);
  const reading = readingOptions({ onedit: outdate, onapply: check });
  const input = h("input", { type: "file", "aria-label": "File", onchange: () => take(input.files[0]) });
  const name = h("b");
  const kind = h("select", { onchange: check }, options(KINDS));
  const status = h("div", { role: "status" });
  const result = h("div");
  const settings = h("fieldset.stack", field("The file holds", kind), reading.element);
  const formats = h(
    "small",
    "CSV, TSV, JSON Lines, Parquet or a workbook, or a MovieLens or Last.fm zip. Nothing is stored until you confirm.",
  );
  // The input covers the whole zone, so the browser itself takes a dropped file.
  const zone = h("div.drop", input, name, formats);

  function take(chosen) {
    file = chosen ?? null;
    // Cleared, so that choosing the same file again after correcting it counts as a change.
    input.value = "";
    name.textContent = file ? `${file.name} (${bytes(file.size)})` : "Choose a file, or drop it here";
    settings.hidden = !file;
    reading.reset();
    outdate();
    if (!file) return;
    kind.value = likelyKind(file.name);
    check();
  }

  /** What is imported must be what was previewed. */
  function outdate() {
    run(() => {});
    fill(result);
    fill(status);
  }

  function check() {
    message.clear();
    fill(result);
    run(async (signal) => {
      const summary = await post(true, "Reading the file…", signal);
      reading.suggest(
        summary.files.flatMap((each) => [...Object.values(each.columns).flat(), ...each.ignored]),
      );
      const what = summary.events ? plural(summary.events, "event") : plural(summary.items, "item");
      const actions = h(
        "div.actions.decision",
        button(`Import ${what}`, store, { class: "primary" }),
        button("Discard", discard),
      );
      fill(result, preview(summary), actions);
    });
  }

  function store() {
    fill(result);
    input.disabled = settings.disabled = true;
    run(async (signal) => {
      const summary = await post(false, "Storing it…", signal);
      discard();
      const stored = `${plural(summary.new_events, "new event")} and ${plural(summary.changed_items, "new or changed item")}`;
      message.say(`Imported ${stored}. Add another file, or train.`);
      onimported();
    });
  }

  function discard() {
    input.disabled = settings.disabled = false;
    take(null);
    input.focus();
  }

  async function post(dry_run, afterwards, signal) {
    const [bar, label] = [h("progress", { "aria-label": "Upload" }), h("small", "Uploading…")];
    const onprogress = (share) => {
      if (share < 1) bar.value = share;
      else bar.removeAttribute("value");
      label.textContent = share < 1 ? `Uploading: ${percent(share)}` : afterwards;
    };
    fill(status, bar, label);
    const query = { kind: kind.value, filename: file.name, dry_run, ...reading.query() };
    const summary = await upload({ path: "v1/admin/import", query }, file, { signal, onprogress });
    fill(status);
    return summary;
  }

  function fail(error) {
    input.disabled = settings.disabled = false;
    fill(status);
    if (error.status !== 422) return message.fail(error, { again: check });
    reading.offer(error.message);
    const advice =
      "Nothing was stored. Check what the file holds and the reading options, or correct the file and choose it again.";
    message.fail(error, { advice });
  }

  take(null);
  return card("Import", zone, status, message.element, settings, result);
}

function likelyKind(filename) {
  if (/\.zip$/i.test(filename)) return "archive";
  const aboutEvents = /event|rating|user|order|interaction|view|purchase/i.test(filename);
  return !aboutEvents && /item|movie|film|product|catalog|artist|book/i.test(filename) ? "items" : "events";
}
