// Making a point the served default, and going back to what training chose.

import { route, send } from "../api.js";
import { h } from "../dom.js";
import { setting } from "../format.js";
import { askForKey } from "../keys.js";
import { notice } from "../notice.js";
import { refresh, session } from "../session.js";
import { button } from "../widgets.js";
import { isServed } from "./curves.js";

export function serving() {
  const message = notice();
  const now = h("b");
  const serve = button("Serve this by default", () => isServed(chosen, session.model) || save(chosen), {
    class: "primary",
  });
  const preview = h("a.button", "See it in Explore");
  const reset = button("Go back to what training chose", () => save({}), { class: "link" });
  let chosen;

  async function save({ algorithm, lambda }) {
    if (session.access !== "admin" && !(await askForKey({ admin: true }))) return;
    try {
      const path = route`v1/admin/models/${session.model.name}/defaults`;
      await send({ method: "PUT", path, body: { algorithm, lambda } });
      const served = algorithm ? setting({ algorithm, lambda }) : "what training chose";
      message.say(`Requests that name no algorithm or λ now get ${served}.`);
      await refresh();
      // Another of the server's processes may have answered that, and each follows within a second.
      setTimeout(() => refresh().catch(message.fail), 1000);
    } catch (error) {
      message.fail(error);
    }
  }

  function draw(point) {
    if (chosen && setting(point) !== setting(chosen)) message.clear();
    chosen = point;
    now.textContent = setting(session.model);
    // Unlike `disabled`, this lets the button keep the focus after it has been pressed.
    serve.ariaDisabled = String(isServed(point, session.model));
    preview.href = `#explore?${new URLSearchParams({ algorithm: point.algorithm, lambda: point.lambda })}`;
  }

  const status = h("p", "Served now: ", now, ". ", reset);
  return { element: h("div.serving", h("div.actions", serve, preview), message.element, status), draw };
}
