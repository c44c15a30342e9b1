// Accuracy against one measure of diversity. The panel beside it offers the same choices to a keyboard.

import { fill, h, svg } from "../dom.js";
import { lambda, setting } from "../format.js";
import { METRICS } from "../glossary.js";
import { scale } from "./scale.js";

const MARGIN = { top: 16, right: 24, bottom: 46, left: 58 };
const REACH = 36;
const LABEL = { width: 48, height: 24 };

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
    const { lines, plain, metric, chosen, served, whole } = state;
    const usable = (point) => point?.[metric] != null && point.ndcg != null;
    const points = lines.flatMap((line) => line.points).filter(usable);
    // Points that lose to the plain list on both axes would squeeze those worth choosing into a corner.
    const loses = (point) => usable(plain) && point[metric] < plain[metric] && point.ndcg < plain.ndcg;
    const framed = points.filter((point) => whole || !loses(point) || point === chosen || point === served);
    const values = (name) => framed.map((point) => point[name]);
    const { top, left } = MARGIN;
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const x = scale(values(metric), left, right, width / 90);
    const y = scale(values("ndcg"), bottom, top, height / 60);
    const place = (point) => ({ point, x: x.at(point[metric]), y: y.at(point.ndcg) });
    const spotsOf = (some) => some.filter(usable).map(place);
    const isChosen = ({ algorithm }) => algorithm === chosen.algorithm;
    const curves = lines
      .toSorted((a, b) => isChosen(a) - isChosen(b))
      .map((line) => curve(line, spotsOf(line.points), spotsOf([plain]), isChosen(line)));
    // The chosen curve comes first, and so wins a click where points coincide.
    spots = spotsOf(points)
      .filter((spot) => spot.x >= left && spot.x <= right && spot.y >= top && spot.y <= bottom)
      .sort((a, b) => isChosen(b.point) - isChosen(a.point));

    drawing.ariaLabel = `nDCG against ${METRICS[metric].name} for each algorithm. The table below has the figures.`;
    fill(
      drawing,
      axes(x, y, width, height, metric),
      svg("clipPath", { id: "plot" }, svg("path", { d: `M${left} ${top}H${right}V${bottom}H${left}Z` })),
      svg("g", { "clip-path": "url(#plot)" }, curves),
      spotsOf([plain]).map((spot) => dot("plain", spot, 5)),
      spotsOf([served]).map((spot) => dot("served", spot, 11)),
      spotsOf([chosen]).map((spot) => dot("chosen", spot, 7)),
      labels([
        ...spotsOf([plain]).map(({ x, y }) => [x, y - 14, "plain"]),
        ...spotsOf([served]).map(({ x, y }) => [x, y + 26, "served"]),
        ...[...spotsOf([chosen]), ...spots.filter(({ point }) => isChosen(point)).reverse()]
          .filter(({ point }) => point !== plain)
          .map(({ x, y, point }) => [x + 18, y - 14, `λ ${lambda(point.lambda)}`]),
      ]),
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
  );
}

/** Of [x, y, text] triples, the most important first, those that have room. */
function labels(wanted) {
  const placed = [];
  for (const [x, y, content] of wanted) {
    const clear = (other) => Math.abs(other.x - x) > LABEL.width || Math.abs(other.y - y) > LABEL.height;
    if (placed.every(clear)) placed.push({ x, y, content });
  }
  return placed.map(({ x, y, content }) => text("mark", x, y, content));
}

function dot(kind, { x, y }, r) {
  return svg(`circle.${kind}`, { cx: x, cy: y, r });
}

function text(kind, x, y, content) {
  return svg(`text.${kind}`, { x, y }, content);
}
