// A linear axis with round ticks.

/** Maps `values` to the pixels from `start` to `end`, with about `wanted` ticks. */
export function scale(values, start, end, wanted) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = (most - least) * 0.06 || 0.01;
  const [low, high] = [least - margin, most + margin];
  const rough = (high - low) / wanted;
  const power = Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** power).find((size) => size >= rough);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const ticks = [];
  for (let index = Math.ceil(low / step); index * step <= high; index++) {
    ticks.push({ value: index * step, label: Math.abs(index * step).toFixed(digits) });
  }
  return {
    ticks: ticks.filter(({ value }) => value >= 0),
    at: (value) => start + ((value - low) / (high - low)) * (end - start),
  };
}
