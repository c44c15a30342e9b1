// Every model's versions side by side, and serving another one.

import { route, send } from "../api.js";
import { fill, h, whenChanged } from "../dom.js";
import { bytes, change, count, moment, score } from "../format.js";
import { METRICS } from "../glossary.js";
import { notice } from "../notice.js";
import { button, card, cells, table } from "../widgets.js";

export function versionTables(onchanged) {
  const message = notice();
  const tables = h("div.stack");
  const about = h(
    "p.muted",
    "Percentages compare with the served version. Each was scored on its own held-out events, so scores also move when the data do.",
  );
  const element = card("Versions", about, message.element, tables);

  async function activate(model, version) {
    try {
      await send({ method: "POST", path: route`v1/admin/models/${model.name}/activate`, body: { version } });
      message.say(
        `Version ${version} of ${model.name} is now served. Events and erasures since its training still hold.`,
      );
    } catch (error) {
      message.fail(error, {
        advice: error.status === 409 ? "Choose another version, or train a new one." : undefined,
      });
    }
    onchanged();
  }

  async function liftHold(model) {
    try {
      await send({ method: "DELETE", path: route`v1/admin/models/${model.name}/hold` });
      message.say(`The next retrain of ${model.name} may go live.`);
    } catch (error) {
      message.fail(error);
    }
    onchanged();
  }

  function hold(model) {
    return h(
      "p",
      `The rollback to version ${model.active_version} holds: no scheduled retrain replaces it. `,
      button("Lift the hold", () => liftHold(model), { "data-key": `${model.name}/hold` }),
    );
  }

  function action(model, { version, active }) {
    const key = `${model.name}/${version}`;
    if (active) return h("span.badge.succeeded", { "data-key": key, tabindex: -1 }, "served");
    const verb = version < model.active_version ? "Roll back" : "Serve";
    return button(verb, () => activate(model, version), {
      "data-key": key,
      "aria-label": `${verb}: version ${version}`,
    });
  }

  function modelTable(model) {
    const served = model.versions.find((version) => version.active)?.scores ?? {};
    const rows = model.versions.map((version) => {
      const scores = Object.keys(METRICS).map((key) => [
        score(version.scores[key]),
        !version.active && h("small", change(version.scores[key], served[key])),
      ]);
      const trained = [moment(version.created), version.note && h("small.note", version.note)];
      const size = [count(version.events), bytes(version.size)];
      const values = [
        version.version,
        action(model, version),
        ...scores,
        version.recommender,
        ...size,
        trained,
      ];
      return h("tr", { "aria-current": version.active && "true" }, cells(values));
    });
    const metrics = Object.values(METRICS).map(({ name, meaning }) => h("span", { title: meaning }, name));
    const headings = ["Version", "Status", ...metrics, "Recommender", "Events", "Size", "Trained"];
    const listed = table(`Versions of ${model.name}`, headings, rows);
    return h("div", h("h3", model.name), model.held && hold(model), listed);
  }

  const draw = whenChanged((models) => {
    const trained = models.filter((model) => model.versions.length);
    element.hidden = !trained.length;
    fill(tables, trained.map(modelTable));
  });

  return { element, draw };
}
