// Says when a better starter model is waiting to be promoted.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { protocol } from "../format.js";
import { withCode } from "../problems.js";

export const starterAdvice = (models) =>
  models
    .filter((model) => model.advice)
    .map((model) => h("p.alert.unsure", `${protocol(model.protocol)}: `, withCode(model.advice), "."));

/** It stays empty if the service cannot be asked: the page itself reports that. */
export function starterNotice(signal) {
  const box = h("div");
  get("models", {}, signal).then(
    ({ models }) => fill(box, starterAdvice(models)),
    () => {},
  );
  return box;
}
