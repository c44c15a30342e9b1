// Trade-off: what each algorithm and λ scored on this installation's held-out data.

import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { ALGORITHMS, METRICS, VISIBLE } from "../glossary.js";
import { session } from "../session.js";
import { card, cells, field, options, prose, table } from "../widgets.js";
import { chart } from "./chart.js";
import { curves, isServed, nearestLambda } from "./curves.js";
import { serving } from "./serving.js";

const DIVERSITY = ["alpha_ndcg", "s_recall", "err_ia", "ild"];

export function tradeoff() {
  let measured, chosen, source;

  const metric = h(
    "select",
    { onchange: draw },
    options(DIVERSITY.map((name) => [name, METRICS[name].name])),
  );
  const whole = h("input", { type: "checkbox", onchange: draw });
  const meaning = h("p.muted");
  const plot = chart(choose);
  const legend = h("div.legend", { role: "radiogroup", "aria-label": "Algorithm" });
  const lambda = h("select", { onchange: () => choose(currentLine().points[lambda.selectedIndex]) });
  const name = h("h3");
  const about = h("p.muted");
  const scores = h("dl.scores");
  const action = serving();
  const rows = h("div");
  const intro = h("p.muted");

  const content = h(
    "div.tradeoff",
    card(
      "Accuracy against diversity",
      intro,
      h("div.row", field("Diversity measure", metric), meaning),
      plot.element,
      legend,
      h("label.check.muted", whole, "Zoom out to the points that lose to the plain list"),
    ),
    card("Chosen point", h("div.row", name, field("λ", lambda)), about, scores, action.element),
    card("Every λ of this algorithm", rows),
  );
  const missing = h(
    "section.card.gate",
    h("h2", "This version has no trade-off curve"),
    h(
      "p",
      prose(
        "Training measures it on held-out events. There were too few, or `validation` was off. Import more events and train again.",
      ),
    ),
    h("a.button.primary", { href: "#operate" }, "Go to Operate"),
  );

  function currentLine() {
    return measured.lines.find((line) => line.algorithm === chosen.algorithm);
  }

  function choose(point) {
    chosen = point;
    draw();
  }

  function draw() {
    const line = currentLine();
    const served = session.model.tradeoff.find((point) => isServed(point, session.model));
    meaning.textContent = METRICS[metric.value].meaning;
    plot.draw({ ...measured, metric: metric.value, whole: whole.checked, chosen, served });
    for (const radio of legend.querySelectorAll("input")) radio.checked = radio.value === chosen.algorithm;
    name.textContent = chosen.algorithm;
    about.textContent = ALGORITHMS[chosen.algorithm] ?? "";
    fill(lambda, options(line.points.map((point) => format.lambda(point.lambda))));
    lambda.selectedIndex = line.points.indexOf(chosen);
    fill(scores, scoreList(chosen, measured.plain));
    fill(rows, pointTable(line, chosen, served));
    action.draw(chosen);
  }

  function legendEntry(line) {
    const onchange = () => choose(nearestLambda(line, chosen.lambda || 0.5));
    return h(
      "label",
      { style: { "--colour": line.colour } },
      h("input", {
        type: "radio",
        name: "curve",
        value: line.algorithm,
        "data-key": line.algorithm,
        onchange,
      }),
      h(line.dashed ? "i.dashed" : "i"),
      line.algorithm,
    );
  }

  function show() {
    const { model } = session;
    content.hidden = !model.tradeoff.length;
    missing.hidden = !content.hidden;
    if (content.hidden) return;
    measured = curves(model.tradeoff, session.algorithms);
    const current = `version ${model.version} of ${model.name}`;
    const wanted = source === current ? chosen : model;
    source = current;
    intro.textContent = `Measured on held-out events when ${current} was trained. Up and right is better. Choose a point.`;
    fill(legend, measured.lines.map(legendEntry));
    const line = measured.lines.find(({ algorithm }) => algorithm === wanted.algorithm) ?? measured.lines[0];
    choose(nearestLambda(line, wanted.lambda === "auto" ? 0.5 : wanted.lambda));
  }

  return { element: h("div", h("h1.unseen", "Trade-off"), content, missing), show };
}

function measuresOf(point) {
  return Object.entries({ ...METRICS, ...VISIBLE }).filter(([key]) => key in point);
}

function scoreList(point, plain) {
  const compared = plain && point !== plain;
  const entries = measuresOf(point).map(([key, { name, meaning }]) =>
    h(
      "div",
      h("dt", name, h("small", meaning)),
      h("dd", format.score(point[key]), compared && h("small", format.change(point[key], plain[key]))),
    ),
  );
  return [
    entries,
    compared && h("div", h("dt.unseen", "Note"), h("dd.note", "Percentages compare with the plain list.")),
  ];
}

function pointTable(line, chosen, served) {
  const measures = measuresOf(chosen);
  const rows = line.points.map((point) =>
    h(
      "tr",
      { "aria-current": point === chosen && "true" },
      h("td", format.lambda(point.lambda), point === served && h("span.badge", "served")),
      cells(measures.map(([key]) => format.score(point[key]))),
    ),
  );
  return table(`Scores of ${line.algorithm}`, ["λ", ...measures.map(([, { name }]) => name)], rows);
}
