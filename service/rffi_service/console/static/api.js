// The HTTP API, and the key that opens it. The key lasts as long as the tab.

import { sentence } from "./problems.js";

const STORED = "rffi-key";
// Time limits, in seconds.
const [READ_S, CHANGE_S, SLOW_READ_S] = [10, 60, 120];

export const hasKey = () => sessionStorage.getItem(STORED) !== null;
export const keepKey = (key) => sessionStorage.setItem(STORED, key);

export function forgetKey(why) {
  sessionStorage.removeItem(STORED);
  dispatchEvent(new CustomEvent("signed-out", { detail: why }));
}

/** A refusal, with the fields of its problem document. Status 0 means that there was no answer. */
export class Problem extends Error {
  constructor(status, fields) {
    super(sentence(fields));
    Object.assign(this, fields, { status });
  }
}

export function queryOf(values) {
  const given = Object.entries(values).filter(([, value]) => value !== "" && value != null);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** `path` is relative, so that the console also works under a proxy's prefix. */
export async function call(method, path, { query = {}, json, body, signal, key, headers = {}, seconds } = {}) {
  seconds ??= method === "GET" ? READ_S : CHANGE_S;
  const limit = AbortSignal.timeout(1e3 * seconds);
  const stop = signal ? AbortSignal.any([signal, limit]) : limit;
  headers.authorization = `Bearer ${key ?? sessionStorage.getItem(STORED)}`;
  if (json) [body, headers["content-type"]] = [JSON.stringify(json), "application/json"];
  let response, text;
  try {
    response = await fetch(path + queryOf(query), { method, headers, body, signal: stop, cache: "no-store" });
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    const what = limit.aborted ? `did not answer within ${seconds} seconds` : "does not answer";
    const doubt = method === "GET" ? "" : " It may still have done what was asked.";
    throw new Problem(0, { detail: `The service ${what}. Check that it is running.${doubt}` });
  }
  const value = text && response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  if (response.ok) return value;
  if (response.status === 401 && !key) forgetKey("The service no longer accepts that key.");
  throw new Problem(
    response.status,
    typeof value.detail === "string" ? value : { detail: `The answer was HTTP ${response.status}.` },
  );
}

export const get = (path, query, signal) => call("GET", path, { query, signal });

/** For what takes the service long in a large fleet. */
export const getSlowly = (path, query, signal) => call("GET", path, { query, signal, seconds: SLOW_READ_S });
