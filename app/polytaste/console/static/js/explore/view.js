// Explore: one person's tastes, and their list with and without diversity.

import { send } from "../api.js";
import { fill, h } from "../dom.js";
import { latest } from "../latest.js";
import { notice } from "../notice.js";
import { refresh, session } from "../session.js";
import { card } from "../widgets.js";
import { controls } from "./controls.js";
import { curlCard } from "./curl.js";
import { lists } from "./lists.js";
import { mix } from "./mix.js";
import { highlightOnHover, palette } from "./palette.js";
import { listRequest, tastesRequest } from "./requests.js";
import { showcase } from "./showcase.js";
import { subjectPicker } from "./subject.js";
import { tasteList } from "./tastes.js";

export function explore() {
  const message = notice();
  const run = latest(fail);
  const picker = subjectPicker({ onchange: reload, onnext: nextExample });
  const tuning = controls({ ontune: update, onresize: reload });
  const tastes = h("div");
  const mixture = h("div.mix");
  const pair = lists();
  const curl = curlCard();
  const results = h(
    "div.results",
    { hidden: true },
    card("Mix of tastes", mixture),
    pair.element,
    curl.element,
  );
  const element = h(
    "div.explore",
    h("h1.unseen", "Explore"),
    h("div.who", picker.element, card("Tastes", tastes)),
    h("div.what", tuning.element, message.element, results),
  );
  highlightOnHover(element, ".tastes li, .bar div");

  let addressTimer;
  let examples = null;
  let wantsExample = true;
  /** What does not depend on the algorithm or λ: the tastes, their colours and the plain list. */
  let base = null;

  function nextExample() {
    wantsExample = true;
    base = null;
    update();
  }

  function reload() {
    wantsExample = false;
    base = null;
    update();
  }

  function update() {
    clearTimeout(addressTimer);
    results.ariaBusy = "true";
    run(async (signal) => {
      const model = session.model.name;
      if (wantsExample) await pickExample(model, signal);
      const subject = picker.subject();
      const request = listRequest(subject, { ...(model !== "default" && { model }), ...tuning.values });
      const [varied, known] = await Promise.all([
        send(request, { signal }),
        base ?? loadBase(subject, model, signal),
      ]);
      base = known;
      if (known.plain.version !== varied.version) {
        // A new version went live between the two lists.
        base = await loadBase(subject, model, signal);
        refresh().catch(fail);
      }
      draw(subject, varied, request);
    });
  }

  async function pickExample(model, signal) {
    examples ??= await showcase(model, tuning.values.algorithm, signal);
    wantsExample = false;
    if (!examples.length) return;
    picker.setUser(examples[0]);
    examples.push(examples.shift());
  }

  async function loadBase(subject, model, signal) {
    const [found, plain] = await Promise.all([
      send(tastesRequest(subject, model), { signal }),
      send(listRequest(subject, { model, n: tuning.values.n, algorithm: "none" }), { signal }),
    ]);
    const { user_mix, list_mix } = plain.explanation;
    const names = [...found.tastes.map(({ name }) => name), ...Object.keys(user_mix)];
    const colours = palette([...new Set(names.length ? names : Object.keys(list_mix))]);
    fill(tastes, tasteList(found.tastes, colours, subject));
    return { plain, colours };
  }

  function draw(subject, varied, request) {
    message.clear();
    fill(mixture, mix(base.plain, varied, base.colours));
    pair.draw(base.plain, varied, base.colours);
    tuning.showLambda(tuning.values.lambda === "auto" ? varied.lambda : tuning.values.lambda);
    curl.draw(request);
    results.hidden = false;
    results.ariaBusy = "false";
    // Safari refuses more than a few changes of address a second.
    addressTimer = setTimeout(remember, 200, subject);
  }

  /** Keep the address in step, so that it can be reloaded or shared. */
  function remember({ user }) {
    if (!element.isConnected) return;
    const { algorithm, lambda } = tuning.values;
    const parameters = new URLSearchParams({ ...(user !== undefined && { user }), algorithm, lambda });
    history.replaceState(null, "", `#explore?${parameters}`);
  }

  function fail(error) {
    message.fail(error, { again: update });
  }

  function show(parameters) {
    tuning.adopt(parameters);
    if (parameters.get("user")) {
      picker.setUser(parameters.get("user"));
      wantsExample = false;
    }
    base = null;
    update();
  }

  return { element, show };
}
