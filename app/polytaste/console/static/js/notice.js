// Telling people what happened and, after a failure, what to do next.

import { fill, h, whenChanged } from "./dom.js";
import { refresh } from "./session.js";
import { button, prose } from "./widgets.js";

const ADVICE = {
  0: "Check that `polytaste serve` is running and that this device can reach it.",
  401: "Enter a current key. `polytaste keys` shows them.",
  403: "Enter the admin key. `polytaste keys admin` shows it.",
  404: "It may have been deleted since this page loaded. Reload the page.",
  409: "Reload the page to see how things stand.",
  413: "Compress the file with gzip, or run `polytaste import` on the server.",
  422: "Correct that and try again.",
  429: "Wait for a training to end, or cancel one.",
  503: "Try again in a moment. If it lasts, look at the server's log.",
};
const OTHERWISE = "Try again. If it fails again, look at the server's log.";

/**
 * A place for one message, which screen readers announce. Requests that can be under way together need one
 * each, or the success of one clears the failure of another.
 */
export function notice() {
  const element = h("div.notice", { "aria-live": "polite" });
  let retry;
  const draw = whenChanged((detail, advice, retriable) => {
    const again = retriable && button("Try again", () => retry());
    const text = h("div", h("strong", detail), h("p", prose(advice)));
    fill(element, detail && h("div.message.bad", { role: "alert" }, text, again));
  });
  return {
    element,
    clear() {
      draw(null, "");
      fill(element);
    },
    say(...content) {
      this.clear();
      fill(element, h("div.message.good", content));
    },
    fail(error, { advice, again } = {}) {
      retry = again;
      draw(error.message, advice ?? ADVICE[error.status] ?? OTHERWISE, Boolean(again));
      // Finding the key refused makes the console ask for a new one.
      if (error.status === 401) refresh().catch(reportError);
    },
  };
}
