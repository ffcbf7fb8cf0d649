// The HTTP API, and the key that opens it. The key lasts as long as the tab.

const STORED = "rffi-key";

export const hasKey = () => sessionStorage.getItem(STORED) !== null;
export const keepKey = (key) => sessionStorage.setItem(STORED, key);

export function forgetKey(why) {
  sessionStorage.removeItem(STORED);
  dispatchEvent(new CustomEvent("signed-out", { detail: why }));
}

/** A refusal, with the fields of its problem document. Status 0 means that there was no answer. */
export class Problem extends Error {
  constructor(status, fields) {
    super(fields.detail);
    Object.assign(this, fields, { status });
  }
}

export function queryOf(values) {
  const given = Object.entries(values).filter(([, value]) => value !== "" && value != null);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** `path` is relative, so that the console also works under a proxy's prefix. */
export async function call(method, path, { query = {}, json, body, signal, key, headers = {} } = {}) {
  headers.authorization = `Bearer ${key ?? sessionStorage.getItem(STORED)}`;
  if (json) [body, headers["content-type"]] = [JSON.stringify(json), "application/json"];
  let response, text;
  try {
    response = await fetch(path + queryOf(query), { method, headers, body, signal, cache: "no-store" });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Problem(0, { detail: "The service does not answer. Check that it is running." });
  }
  const value = text && response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  if (response.ok) return value;
  if (response.status === 401 && !key) forgetKey("The service no longer accepts that key.");
  throw new Problem(response.status, value.detail ? value : { detail: `The answer was HTTP ${response.status}.` });
}

export const get = (path, query, signal) => call("GET", path, { query, signal });
