// The request on show, as a command to paste into a shell.

import { address, key } from "../api.js";
import { h } from "../dom.js";
import { button, card } from "../widgets.js";

export function curlCard() {
  const text = h("pre");
  const outcome = h("small", { role: "status" });

  async function copy() {
    try {
      await navigator.clipboard.writeText(text.textContent);
      outcome.textContent = "Copied.";
    } catch {
      // Browsers keep the clipboard from pages served over plain HTTP, other than localhost.
      getSelection().selectAllChildren(text);
      outcome.textContent = "Selected. Press Ctrl+C or ⌘C to copy it.";
    }
  }

  function draw(request) {
    text.textContent = command(request);
    outcome.textContent = key.get() ? "Set POLYTASTE_API_KEY in your shell first." : "";
  }

  return {
    element: card("This request", text, h("div.actions", button("Copy as curl", copy), outcome)),
    draw,
  };
}

function command(request) {
  const lines = [`curl ${quote(address(request))}`];
  // Where reads are open, an unset variable would make an empty key, which the server refuses.
  if (key.get()) lines.push('-H "Authorization: Bearer $POLYTASTE_API_KEY"');
  if (request.body)
    lines.push("-H 'Content-Type: application/json'", `-d ${quote(JSON.stringify(request.body))}`);
  return lines.join(" \\\n  ");
}

function quote(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
