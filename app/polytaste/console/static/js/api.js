// Requests to the public API. A request is {method, path, query, body}; only `path` is required.

const KEY = "polytaste-key";

export class ApiError extends Error {
  /** Status 0 means that no answer came. */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** The key lasts as long as the tab, and leaves it only in the Authorization header. */
export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A template tag that escapes the ids put into a path. */
export function route(parts, ...ids) {
  return String.raw(parts, ...ids.map(encodeURIComponent));
}

export function address({ path, query = {} }) {
  const url = new URL(path, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) url.searchParams.append(name, value);
  }
  return url.href;
}

export async function send(request, { signal, bearer = key.get() } = {}) {
  const headers = authorisation(bearer);
  if (request.body) headers["Content-Type"] = "application/json";
  const init = {
    method: request.method,
    headers,
    body: JSON.stringify(request.body),
    cache: "no-store",
    signal,
  };
  let response, text;
  try {
    response = await fetch(address(request), init);
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(0, "The server did not answer.");
  }
  return read(response.status, response.headers.get("Content-Type"), text);
}

/** Post a file. This uses XMLHttpRequest because fetch cannot tell how much has been sent. */
export function upload(request, file, { signal, onprogress }) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", address(request));
    const headers = { ...authorisation(key.get()), "Content-Type": "application/octet-stream" };
    for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
    xhr.upload.onprogress = (event) => onprogress(event.loaded / event.total);
    xhr.onload = () => resolve(xhr);
    xhr.onabort = () => reject(signal.reason);
    xhr.onerror = () =>
      reject(new ApiError(0, "The upload broke off. If the file has changed, choose it again."));
    signal.addEventListener("abort", () => xhr.abort());
    xhr.send(file);
  }).then((xhr) => read(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.responseText));
}

function authorisation(bearer) {
  // A header holds bytes, and the server compares a key as UTF-8.
  return bearer
    ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(bearer))}` }
    : {};
}

function read(status, type, text) {
  const answer = type?.includes("json") ? JSON.parse(text) : null;
  if (answer && status < 400) return answer;
  throw new ApiError(
    status,
    answer?.detail ?? `Something other than Polytaste answered, with status ${status}.`,
  );
}
