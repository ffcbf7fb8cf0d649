// The newest verdicts that pass a filter, kept up to date.

import { get } from "./api.js";

export const RECENT = 500;

export class Feed {
  /** Newest first. */
  events = [];
  hasOlder = false;
  #head = null;

  constructor(filter, signal) {
    this.find = async (query) => (await get("events", { kind: "verdict", ...filter, ...query }, signal)).events;
    this.findHead = async () => (await get("events", { limit: 1 }, signal)).events[0]?.id ?? 0;
  }

  /** Return whether anything changed. Only the log's new end is searched, however rare the wanted verdicts are. */
  async refresh() {
    const [head, seen] = [await this.findHead(), this.#head];
    if (head === seen) return false;
    const range = { before: head + 1, limit: RECENT };
    const follows = seen !== null && seen < head;
    const fresh = follows ? (await this.find({ ...range, after: seen })).reverse() : [];
    // A full page means that traffic has outrun the feed, which then skips to the newest.
    const events = follows && fresh.length < RECENT ? [...fresh, ...this.events] : await this.find(range);
    [this.events, this.hasOlder, this.#head] = [events.slice(0, RECENT), events.length >= RECENT, head];
    return !follows || fresh.length > 0;
  }

  async loadOlder() {
    const older = await this.find({ before: this.events.at(-1).id, limit: RECENT });
    [this.events, this.hasOlder] = [[...this.events, ...older], older.length === RECENT];
  }
}
