// Only the newest of a series of requests may reach the page.

/** Returns run(task). Each run aborts the signal of the one before, whose outcome is then dropped. */
export function latest(onerror) {
  let controller;
  return async (task) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      await task(signal);
    } catch (error) {
      if (!signal.aborted) onerror(error);
    }
  };
}
