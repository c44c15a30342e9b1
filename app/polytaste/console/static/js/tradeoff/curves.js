// The measured points, as one curve for each algorithm.

// The theme's seventh colour is yellow, and a thin yellow line is lost on white.
const COLOURS = 6;

/** [{algorithm, colour, dashed, points}] in order of λ. `plain` is the point of `none`, where all curves start. */
export function curves(points, algorithms) {
  const plain = points.find((point) => point.algorithm === "none");
  const measured = algorithms.filter(
    (name) => name !== "none" && points.some((point) => point.algorithm === name),
  );
  const lines = measured.toReversed().map((algorithm, index) => ({
    algorithm,
    colour: `var(--colour-${index % COLOURS})`,
    dashed: index >= COLOURS,
    points: points.filter((point) => point.algorithm === algorithm).sort((a, b) => a.lambda - b.lambda),
  }));
  const origin = plain ? [{ algorithm: "none", colour: "var(--text)", dashed: false, points: [plain] }] : [];
  return { plain, lines: [...lines, ...origin] };
}

/** Whether a point is what a model serves. At λ 0 every algorithm is the plain list. */
export function isServed(point, model) {
  const isPlain = (choice) => choice.algorithm === "none" || choice.lambda === 0;
  if (isPlain(model)) return isPlain(point);
  return point.algorithm === model.algorithm && point.lambda === model.lambda;
}

export function nearestLambda(line, lambda) {
  const gap = (point) => Math.abs(point.lambda - lambda);
  return line.points.reduce((best, point) => (gap(point) < gap(best) ? point : best));
}
