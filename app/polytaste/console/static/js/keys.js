// Asking for a key.

import { ApiError } from "./api.js";
import { h } from "./dom.js";
import { notice } from "./notice.js";
import { accessOf, signIn } from "./session.js";
import { button, field, form, prose } from "./widgets.js";

export function keyForm({ admin, done }) {
  const input = h("input", { type: "password", required: true, autocomplete: "off", spellcheck: "false" });
  const message = notice();
  const where = prose(
    `\`polytaste keys${admin ? " admin" : ""}\` prints it on the server, and \`polytaste demo\` when it starts. ` +
      "It is kept in this tab only.",
  );

  async function submit() {
    const bearer = input.value.trim();
    try {
      const access = await accessOf(bearer);
      if (admin && access !== "admin") throw new ApiError(403, "That is the API key.");
      await signIn(bearer, access);
      input.value = "";
      done?.();
    } catch (error) {
      message.fail(error.status === 401 ? new ApiError(401, "The server does not know that key.") : error);
      input.select();
    }
  }

  const label = admin ? "Admin key" : "API key or admin key";
  return form(submit, field(label, input, where), message.element, h("button.primary", "Unlock"));
}

/** Resolves to whether a key was accepted. */
export function askForKey({ admin }) {
  return new Promise((resolve) => {
    const entry = keyForm({ admin, done: () => dialog.close("accepted") });
    entry.append(button("Cancel", () => dialog.close()));
    const title = admin ? "This needs the admin key" : "Enter a key";
    const dialog = h("dialog.card", { "aria-label": title }, h("h2", title), entry);
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "accepted");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}
