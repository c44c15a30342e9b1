// Accuracy against one measure of diversity. The panel beside it offers the same choices to a keyboard.

import { fill, h, svg } from "../dom.js";
import { lambda, setting } from "../format.js";
import { METRICS } from "../glossary.js";
import { scale } from "./scale.js";

const MARGIN = { top: 16, right: 24, bottom: 46, left: 58 };
const REACH = 36;
const LABEL_GAP = 48;

export function chart(onchoose) {
  const drawing = svg("svg", {
    role: "img",
    onclick,
    onpointermove,
    onpointerleave: () => (tip.hidden = true),
  });
  const tip = h("div.tip", { hidden: true });
  const element = h("div.chart", drawing, tip);
  let state = null;
  let spots = [];

  /** Points are too small and too close to aim at, so the nearest one within reach counts. */
  function nearest(event) {
    const box = drawing.getBoundingClientRect();
    const gap = ({ x, y }) => Math.hypot(x - (event.clientX - box.left), y - (event.clientY - box.top));
    return spots.filter((spot) => gap(spot) < REACH).sort((a, b) => gap(a) - gap(b))[0];
  }

  function onclick(event) {
    const spot = nearest(event);
    if (spot) onchoose(spot.point);
  }

  function onpointermove(event) {
    const spot = nearest(event);
    tip.hidden = !spot;
    drawing.classList.toggle("near", Boolean(spot));
    if (!spot) return;
    tip.textContent = setting(spot.point);
    const half = tip.offsetWidth / 2;
    tip.style.left = `${Math.min(Math.max(spot.x, half), element.clientWidth - half)}px`;
    tip.style.top = `${spot.y}px`;
  }

  function render() {
    const { clientWidth: width, clientHeight: height } = element;
    if (!state || !width) return;
    const { lines, plain, metric, chosen, served } = state;
    const usable = (point) => point?.[metric] != null && point.ndcg != null;
    const points = lines.flatMap((line) => line.points).filter(usable);
    const x = scale(
      points.map((point) => point[metric]),
      MARGIN.left,
      width - MARGIN.right,
      width / 90,
    );
    const y = scale(
      points.map((point) => point.ndcg),
      height - MARGIN.bottom,
      MARGIN.top,
      height / 60,
    );
    const place = (point) => ({ point, x: x.at(point[metric]), y: y.at(point.ndcg) });
    const isChosen = (line) => line.algorithm === chosen.algorithm;
    const start = usable(plain) ? [place(plain)] : [];
    const drawn = lines
      .toSorted((a, b) => isChosen(a) - isChosen(b))
      .map((line) => curve(line, line.points.filter(usable).map(place), start, isChosen(line)));
    // The chosen curve comes first, and so wins a click where points coincide.
    spots = points.map(place).sort((a, b) => isChosen(b.point) - isChosen(a.point));

    drawing.ariaLabel = `nDCG against ${METRICS[metric].name} for each algorithm. The table below has the figures.`;
    fill(
      drawing,
      axes(x, y, width, height, metric),
      drawn,
      start.map((spot) => [
        dot("plain", spot, 5),
        text("mark", spot.x, spot.y + 26, served === plain ? "plain, served" : "plain"),
      ]),
      usable(served) && [
        dot("served", place(served), 11),
        served !== plain && text("mark", place(served).x, place(served).y + 26, "served"),
      ],
      usable(chosen) && dot("chosen", place(chosen), 7),
    );
  }

  new ResizeObserver(render).observe(element);
  return {
    element,
    draw(next) {
      state = next;
      render();
    },
  };
}

function axes(x, y, width, height, metric) {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const upright = text("axis", -(MARGIN.top + bottom) / 2, 12, "Accuracy (nDCG) →");
  upright.setAttribute("transform", "rotate(-90)");
  return [
    x.ticks.map(({ value, label }) => [
      svg("path.grid", { d: `M${x.at(value)} ${MARGIN.top}V${bottom}` }),
      text("tick", x.at(value), bottom + 17, label),
    ]),
    y.ticks.map(({ value, label }) => [
      svg("path.grid", { d: `M${MARGIN.left} ${y.at(value)}H${right}` }),
      text("tick.end", MARGIN.left - 6, y.at(value) + 4, label),
    ]),
    text("axis", (MARGIN.left + right) / 2, height - 6, `Diversity (${METRICS[metric].name}) →`),
    upright,
  ];
}

function curve(line, spots, start, chosen) {
  const through = [...start, ...spots].map(({ x, y }) => `${x},${y}`).join(" ");
  return svg(
    `g.curve${line.dashed ? ".dashed" : ""}${chosen ? ".current" : ""}`,
    { "data-algorithm": line.algorithm, style: { "--colour": line.colour } },
    svg("polyline", { points: through }),
    spots.map((spot) => dot("point", spot, chosen ? 4.5 : 3)),
    chosen && line.algorithm !== "none" && labels(spots),
  );
}

/** λ over as many points as have room for it. */
function labels(spots) {
  const labelled = [];
  for (const spot of spots.toReversed()) {
    if (labelled.every(({ x, y }) => Math.hypot(x - spot.x, y - spot.y) > LABEL_GAP)) labelled.push(spot);
  }
  return labelled.map(({ x, y, point }) => text("mark", x + 14, y - 14, `λ ${lambda(point.lambda)}`));
}

function dot(kind, { x, y }, r) {
  return svg(`circle.${kind}`, { cx: x, cy: y, r });
}

function text(kind, x, y, content) {
  return svg(`text.${kind}`, { x, y }, content);
}
