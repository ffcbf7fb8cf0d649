// The newest verdicts that pass a filter, kept up to date.

import { get } from "./api.js";

const RECENT = 500;

export class Feed {
  /** Newest first. */
  events = [];
  hasOlder = false;
  #filter;
  #head = null;

  constructor(filter) {
    this.#filter = { ...filter, kind: "verdict", limit: RECENT };
  }

  /** Return whether anything changed. Only the log's new end is searched, however rare the wanted verdicts are. */
  async refresh(signal) {
    const [head, seen] = [(await get("events", { limit: 1 }, signal)).events[0]?.id ?? 0, this.#head];
    if (head === seen) return false;
    const follows = seen !== null && seen < head;
    const fresh = follows ? (await this.#find({ after: seen, before: head + 1 }, signal)).reverse() : [];
    // A full page means that traffic has outrun the feed, which then skips to the newest.
    const events =
      follows && fresh.length < RECENT ? [...fresh, ...this.events] : await this.#find({ before: head + 1 }, signal);
    [this.events, this.hasOlder, this.#head] = [events.slice(0, RECENT), events.length >= RECENT, head];
    return !follows || fresh.length > 0;
  }

  async loadOlder(signal) {
    const { events } = this;
    const older = await this.#find({ before: events.at(-1).id }, signal);
    [this.events, this.hasOlder] = [[...events, ...older], older.length === RECENT];
  }

  async #find(range, signal) {
    return (await get("events", { ...this.#filter, ...range }, signal)).events;
  }
}
