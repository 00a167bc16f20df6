// Calls to the public API. A refusal is thrown as a Problem, except for want of a key, which is asked for.

import { ask } from "./dialog.js";

const KEY = "fitline-key"; // in sessionStorage, so it is gone when the tab closes
let asking = null;

/** The API's error body (`code`, `detail`, `column`, `fixes`) as an exception. */
export class Problem extends Error {
  constructor(body) {
    super(body.detail);
    Object.assign(this, body);
  }

  /** Whether the fault is the network's or the server's, and so may pass. */
  get isPassing() {
    return this.code === "unreachable" || this.status === 429 || this.status >= 500;
  }

  get needsKey() {
    return this.status === 401 || this.status === 403;
  }

  get canRetry() {
    return this.isPassing || this.needsKey;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export const modelPath = (id) => `models/${encodeURIComponent(id)}`;

/** The finished XMLHttpRequest. Options: `method`, `body`, `signal`, and `onUpload(fraction)`. */
export async function reply(path, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const request = await send(path, key, options);
    const { status, response } = request;
    if (status < 400) return request;
    const needsKey = status === 401 || (status === 403 && key !== null);
    if (!needsKey || !(await newKey(key))) throw new Problem(await problemIn(response, status));
  }
}

/** The reply's body as a Blob. */
export const call = async (path, options) => (await reply(path, options)).response;

export const text = async (path, options) => (await call(path, options)).text();

export const json = async (path, options) => JSON.parse(await text(path, options));

/** A report without its head. The server has escaped the markup, and the policy would run no script in it. */
export function articleIn(markup) {
  const body = markup.slice(markup.indexOf("<article"));
  return new DOMParser().parseFromString(body, "text/html").querySelector("article");
}

export const jsonBody = (value) => new Blob([JSON.stringify(value)], { type: "application/json" });

/** A list is a repeated field, and an object is JSON. */
export function formBody(file, options) {
  const form = new FormData();
  for (const [name, value] of Object.entries(options)) {
    for (const item of [value ?? []].flat()) form.append(name, typeof item === "object" ? JSON.stringify(item) : item);
  }
  form.append("file", file);
  return form;
}

// XMLHttpRequest, because fetch cannot tell how much of a large file has been sent.
function send(path, key, { body, method = body ? "POST" : "GET", signal, onUpload }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, path);
    request.responseType = "blob";
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    request.upload.onprogress = (event) => onUpload?.(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal.reason);
    request.onerror = () => reject(new Problem({ code: "unreachable", detail: unreachable(body) }));
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

function unreachable(body) {
  // A browser refuses to send a file that has changed on disk, and reports that as a network failure.
  const changed = body instanceof FormData ? " If the file was saved since you chose it, choose it again." : "";
  return `The server could not be reached. Check that it is running.${changed}`;
}

async function problemIn(response, status) {
  if (status === 401) return { status, detail: "This server needs a key." };
  try {
    const body = JSON.parse(await response.text());
    if (body.detail) return body;
  } catch {
    // Not the API's answer, but a proxy's.
  }
  return { status, detail: `The server answered with status ${status}.` };
}

/** Whether there is now another key to try. Calls that are refused together share one question. */
async function newKey(refused) {
  if (sessionStorage.getItem(KEY) !== refused) return true;
  asking ??= ask({
    title: refused ? "That key was not accepted" : "This server needs a key",
    text: "It is the server’s FITLINE_API_KEY, or the one it printed as it started. Only this tab keeps it.",
    label: "Key",
    input: { type: "password", required: true, pattern: "[ -~]+" },
    action: "Continue",
    attempt: (key) => sessionStorage.setItem(KEY, key),
  }).finally(() => (asking = null));
  return (await asking) !== null;
}
