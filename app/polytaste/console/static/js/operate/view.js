// Operate: import, train, roll back and watch, kept current by polling while it is on show.

import { send } from "../api.js";
import { fill, h, whenChanged } from "../dom.js";
import { latest } from "../latest.js";
import { notice } from "../notice.js";
import { refresh, session } from "../session.js";
import { card } from "../widgets.js";
import { importing } from "./importing.js";
import { isUnderWay, jobList } from "./jobs.js";
import { statCards } from "./stats.js";
import { steps } from "./steps.js";
import { trainingForm } from "./training.js";
import { versionTables } from "./versions.js";

const JOBS = { path: "v1/admin/jobs", query: { n: 5 } };
const IDLE_MS = 5000;
const BUSY_MS = 500;

export function operate() {
  const message = notice();
  const run = latest(fail);
  const progress = h("div");
  const guide = h("div.guide", card("Get started", progress));
  const stats = h("div.stats");
  const training = trainingForm(poll);
  const jobs = jobList(poll);
  const versions = versionTables(poll);
  const element = h(
    "div.operate",
    h("h1.unseen", "Operate"),
    message.element,
    guide,
    stats,
    h("div.work", importing(poll), card("Train", training.element, jobs.element)),
    versions.element,
  );
  const drawSteps = whenChanged((state) => fill(progress, steps(state)));
  const drawStats = whenChanged((numbers) => fill(stats, statCards(numbers)));
  let timer;
  /** Whether the server is still loading a version that has been made active. */
  let loading = false;

  // Once the guide has appeared it stays, so that its last step can be seen.
  guide.hidden = versions.element.hidden = true;

  /** While a training runs only its progress is asked for often: counting a large store costs more. */
  function poll({ since = -Infinity } = {}) {
    clearTimeout(timer);
    if (!element.isConnected || document.hidden) return;
    return run(async (signal) => {
      const recent = (await send(JOBS, { signal })).jobs;
      const busy = recent.some(isUnderWay);
      if (!busy || performance.now() - since > IDLE_MS) {
        await drawRest(signal);
        since = performance.now();
      }
      jobs.draw(recent);
      message.clear();
      timer = setTimeout(poll, busy || loading ? BUSY_MS : IDLE_MS, { since });
    });
  }

  async function drawRest(signal) {
    const [numbers, { models }] = await Promise.all([
      send({ path: "v1/admin/stats" }, { signal }),
      send({ path: "v1/admin/models" }, { signal }),
      refresh(),
    ]);
    signal.throwIfAborted();
    const isLoaded = (model) =>
      session.models.some(({ name, version }) => name === model.name && version === model.active_version);
    loading = models.some((model) => model.active_version && !isLoaded(model));
    if (!session.model) guide.hidden = false;
    drawSteps({ events: numbers.events, trained: Boolean(session.model) });
    drawStats(numbers);
    training.draw(numbers.events > 0);
    versions.draw(models);
  }

  function fail(error) {
    message.fail(error, { again: poll });
    timer = setTimeout(poll, IDLE_MS);
  }

  document.addEventListener("visibilitychange", () => poll());
  return { element, show: () => poll() };
}
