// The algorithm, λ and the length of the list.

import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { ALGORITHMS } from "../glossary.js";
import { session } from "../session.js";
import { button, field, options } from "../widgets.js";

const FLAGSHIP = "polytaste";

export function controls({ ontune, onresize }) {
  // λ starts at 1, where the two lists differ most.
  const values = { algorithm: null, lambda: 1, n: 10 };

  const algorithm = h("select", { onchange: () => tune({ algorithm: algorithm.value }) });
  const slider = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.05,
    oninput: () => tune({ lambda: slider.valueAsNumber }),
  });
  const reading = h("b.reading", { "aria-hidden": "true" });
  const auto = h("input", {
    type: "checkbox",
    onchange: () => tune({ lambda: auto.checked ? "auto" : slider.valueAsNumber }),
  });
  const length = h("select", { onchange: resize }, options([10, 20, 50]));
  const meaning = h("span");
  const served = button(
    "",
    () => tune({ algorithm: session.model.algorithm, lambda: session.model.lambda }),
    {
      class: "link",
    },
  );

  const dial = field(["Diversity λ", reading], slider);
  dial.classList.add("dial");
  dial.append(h("small.ends", h("span", "0: most relevant"), h("span", "1: most varied")));
  const personal = h(
    "label.check",
    { title: "λ follows the breadth of this person's tastes" },
    auto,
    "Auto λ",
  );

  function tune(changes) {
    Object.assign(values, changes);
    draw();
    ontune();
  }

  function resize() {
    values.n = Number(length.value);
    onresize();
  }

  function draw() {
    algorithm.value = values.algorithm;
    auto.checked = values.lambda === "auto";
    if (!auto.checked) showLambda(values.lambda);
    meaning.textContent = ALGORITHMS[values.algorithm] ?? "";
    served.textContent = `Show what is served: ${format.setting(session.model)}`;
  }

  function showLambda(lambda) {
    slider.value = lambda;
    reading.textContent = format.lambda(lambda);
  }

  /** Take what the address asks for, where it makes sense. */
  function adopt(parameters) {
    fill(algorithm, options(session.algorithms));
    const usual = session.model.algorithm === "none" ? FLAGSHIP : session.model.algorithm;
    const named = parameters.get("algorithm");
    values.algorithm = session.algorithms.includes(named) ? named : (values.algorithm ?? usual);
    const lambda = Number.parseFloat(parameters.get("lambda"));
    if (lambda >= 0 && lambda <= 1) values.lambda = lambda;
    if (parameters.get("lambda") === "auto") values.lambda = "auto";
    draw();
  }

  const element = h(
    "section.card.tuning",
    { "aria-label": "Diversity settings" },
    field("Algorithm", algorithm),
    dial,
    personal,
    field("Items", length),
    h("p.aside", meaning, served),
  );
  return { element, values, adopt, showLambda };
}
