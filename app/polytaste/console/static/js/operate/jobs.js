// The latest trainings, with the progress of those under way.

import { route, send } from "../api.js";
import { fill, h, whenChanged } from "../dom.js";
import { duration, moment, percent } from "../format.js";
import { notice } from "../notice.js";
import { button, prose } from "../widgets.js";

export const isUnderWay = (job) => job.status === "queued" || job.status === "running";

export function jobList(onchanged) {
  const message = notice();
  const list = h("ul.jobs", { "aria-label": "Trainings" });
  /** By job id. Progress is written into these, so that a Cancel button stays put under the pointer. */
  const meters = new Map();

  async function cancel(job) {
    message.clear();
    try {
      await send({ method: "POST", path: route`v1/admin/jobs/${job.job_id}/cancel` });
    } catch (error) {
      message.fail(error);
    }
    onchanged();
  }

  function row(job) {
    const meter = { bar: h("progress", { "aria-label": "Training progress" }), stage: h("small") };
    meters.set(job.job_id, meter);
    const took =
      job.started && job.finished && duration((new Date(job.finished) - new Date(job.started)) / 1000);
    return h(
      "li",
      h(
        "div.heading",
        h("b", job.model, job.version && `, version ${job.version}`),
        h(`span.badge.${job.status}`, job.status),
        h("small", [job.scheduled && "scheduled", moment(job.created), took].filter(Boolean).join(" · ")),
        isUnderWay(job) && button("Cancel", () => cancel(job), { "data-key": job.job_id }),
      ),
      job.status === "running" && [meter.bar, meter.stage],
      job.status === "queued" &&
        h("small", prose("Waiting for a worker. If none is running, start `polytaste worker`.")),
      job.error && h("p.message.bad", h("span", job.error, " What is served has not changed.")),
      job.note && h("small", job.note),
    );
  }

  const drawRows = whenChanged((jobs) => {
    meters.clear();
    fill(list, jobs.map(row));
  });

  function draw(jobs) {
    drawRows(jobs.map(({ progress, stage, ...rest }) => rest));
    for (const job of jobs) {
      const { bar, stage } = meters.get(job.job_id);
      bar.value = job.progress;
      stage.textContent = `${percent(job.progress)} · ${job.stage ?? "starting"}`;
    }
  }

  return { element: h("div", message.element, list), draw };
}
