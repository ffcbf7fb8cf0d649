// Shows the page that the address names. A page is a function of its route that returns elements.

import { forgetKey, hasKey } from "./api.js";
import { fill } from "./dom.js";
import { loading } from "./parts.js";
import { loadProtocols, protocols } from "./protocols.js";
import { capturePage } from "./views/capture.js";
import { coveragePage } from "./views/coverage.js";
import { devicePage } from "./views/device.js";
import { fleetPage } from "./views/fleet.js";
import { incidentsPage } from "./views/incidents.js";
import { modelsPage } from "./views/models.js";
import { signInPage } from "./views/sign-in.js";
import { strangersPage } from "./views/strangers.js";
import { verdictsPage } from "./views/verdicts.js";

const PAGES = new Map([
  ["incidents", incidentsPage],
  ["verdicts", verdictsPage],
  ["fleet", (route) => (route.id ? devicePage(route) : fleetPage(route))],
  ["coverage", coveragePage],
  ["strangers", strangersPage],
  ["capture", capturePage],
  ["models", modelsPage],
]);

const [main, nav, signOut] = ["main", "nav", "#sign-out"].map((selector) => document.querySelector(selector));
let visit = new AbortController();

/** An id that is not validly escaped, such as "50%", is taken as it is written. */
function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

async function show(whySignedOut) {
  visit.abort();
  visit = new AbortController();
  const [path, query] = location.hash.split(/\?(.*)/);
  const [, asked, id = ""] = path.split("/");
  const name = PAGES.has(asked) ? asked : "incidents";
  nav.hidden = signOut.hidden = !hasKey();
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  const route = {
    id: name === asked ? unescaped(id) : "",
    query: Object.fromEntries(new URLSearchParams(query)),
    signal: visit.signal,
  };
  fill(main, loading());
  if (hasKey() && !protocols.length) await loadProtocols(route.signal);
  if (route.signal.aborted) return;
  fill(main, hasKey() ? PAGES.get(name)(route) : signInPage(whySignedOut, show));
  document.title = `${main.querySelector("h1").textContent} · rffi`;
  scrollTo(0, 0);
  (main.querySelector("input[type=password]") ?? main).focus({ preventScroll: true });
}

signOut.addEventListener("click", () => forgetKey());
addEventListener("signed-out", (event) => nav.hidden || show(event.detail));
addEventListener("hashchange", () => show());
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});
show();
