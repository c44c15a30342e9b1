// Starting a training.

import { ApiError, send } from "../api.js";
import { h } from "../dom.js";
import { notice } from "../notice.js";
import { field, form, options } from "../widgets.js";

export function trainingForm(onqueued) {
  const message = notice();
  const choicesMessage = notice();
  const name = h("input", { value: "default", required: true, autocapitalize: "off" });
  const choices = {
    recommender: h("select", options([["", "As last trained, or auto"]])),
    pool: h("select", options([["", "As last trained, or the usual"]])),
  };
  const params = h("textarea", { rows: 2, autocapitalize: "off", spellcheck: "false" });
  const start = h("button.primary", "Train");
  const hint = h("small");
  let sending = false;
  let hasEvents = true;

  function drawButton() {
    start.ariaDisabled = String(sending || !hasEvents);
  }

  async function submit() {
    if (sending || !hasEvents) return;
    sending = true;
    drawButton();
    message.clear();
    try {
      const [recommender, pool] = [choices.recommender.value || null, choices.pool.value || null];
      const body = { name: name.value.trim(), recommender, pool, params: assignments(params.value) };
      await send({ method: "POST", path: "v1/admin/train", body });
      await onqueued();
    } catch (error) {
      message.fail(error);
    }
    sending = false;
    drawButton();
  }

  /** The OpenAPI document names the recommenders and pools, so a new one needs no change here. */
  async function loadChoices() {
    try {
      const { properties } = (await send({ path: "openapi.json" })).components.schemas.TrainBody;
      for (const [key, select] of Object.entries(choices))
        select.append(...options(properties[key].anyOf[0].enum));
      choicesMessage.clear();
    } catch (error) {
      choicesMessage.fail(error, { again: loadChoices });
    }
  }

  const more = h(
    "details",
    h("summary", "Training options"),
    h(
      "div.fields",
      field("Model name", name, "A new name is served beside the others."),
      field("Recommender", choices.recommender),
      field("Pool", choices.pool, "What the lists for single tastes are trained on."),
      field("Settings", params, ["One a line, such as ", h("code", "factors=50")]),
    ),
  );
  more.addEventListener("toggle", loadChoices, { once: true });

  return {
    element: form(submit, h("div.actions", start, hint), more, choicesMessage.element, message.element),
    draw(stored) {
      hasEvents = stored;
      drawButton();
      hint.textContent = hasEvents
        ? "Makes a new version from all stored data, and serves it."
        : "Import some events first.";
    },
  };
}

function assignments(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  const pairs = lines.map((line) => {
    const pair = line.match(/^([^=]+)=(.*)$/);
    if (!pair) throw new ApiError(422, `Write the setting “${line}” as NAME=VALUE.`);
    return [pair[1].trim(), pair[2].trim()];
  });
  return pairs.length ? Object.fromEntries(pairs) : null;
}
