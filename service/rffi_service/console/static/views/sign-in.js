// Asks for a key, and keeps it only once the service has accepted it.

import { call, keepKey } from "../api.js";
import { fill, h } from "../dom.js";
import { failure, field, note } from "../parts.js";

const REFUSALS = {
  401: "That key is unknown or revoked.",
  403: "That key is valid, but the console needs one with the admin scope, or to look only, the read scope.",
};

export function signInPage(whySignedOut, signedIn) {
  const trouble = h("div", whySignedOut && failure({ message: whySignedOut }));
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: String.raw`\s*[ -~]+\s*`,
    title: "A key has only ASCII characters",
  });

  async function onsubmit(event) {
    event.preventDefault();
    const key = input.value.trim() || "none";
    try {
      await call("GET", "devices", { query: { limit: 1 }, key });
      keepKey(key);
      signedIn();
    } catch (error) {
      fill(trouble, failure({ message: REFUSALS[error.status] ?? error.message }));
      input.select();
    }
  }

  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    field("Admin key", input),
    trouble,
    h("button.primary", "Open the console"),
    note(
      ["The first start saves a key as ", h("code", "admin.key"), " in the data folder, and "],
      [h("code", "rffi demo --keep-running"), " prints its own. This tab forgets the key when it closes."],
    ),
  );
}
