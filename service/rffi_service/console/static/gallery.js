// The gallery's check of itself. It takes seconds for a large fleet, so it is kept until the fleet changes.

import { get, getSlowly } from "./api.js";

let kept = {};

/** Return one entry for each protocol, receiver and setting. */
export async function checkGallery() {
  const latest = JSON.stringify((await get("events", { kind: "audit", limit: 1 })).events);
  if (kept.latest !== latest) kept = { latest, check: getSlowly("gallery/check") };
  try {
    return Object.entries(await kept.check).flatMap(([protocol, { contexts }]) =>
      contexts.map((entry) => ({ protocol, ...entry })),
    );
  } catch (error) {
    kept = {};
    throw error;
  }
}
