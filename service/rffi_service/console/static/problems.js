// The service's refusals, which are written for programs and the command line, in an operator's words.

import { h } from "./dom.js";

export const spaced = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

/** Parts of a request that an operator never sees, and whose causes stand alone. */
const UNSEEN = ["body", "request", "resolution", "state", "id", "learning", "storage", "queue", "file"];

const REWORDINGS = [
  [/^(.*): not stated; pass it \(--([a-z-]+)\).*/, "$1 does not state its --$2: set it below"],
  [/pass --/g, "set --"],
  [/(?<![\w`-])--([a-z-]+)/g, (_, flag) => flag.replaceAll("-", " ")],
  [/^(Input|String|Value|Dictionary|List) should/, "must"],
  [/match pattern '.*/, "hold only ordinary characters"],
  [/, (unable to parse|invalid|input is|got a number).*| after validation/, ""],
  [/valid integer/, "whole number"],
  [/valid datetime( or date)?/, "date and time"],
];

export const reworded = (text) => REWORDINGS.reduce((so, [pattern, words]) => so.replace(pattern, words), text);

/** "sample_rate: Input should be greater than 0" becomes "Sample rate must be greater than 0." */
export function sentence({ detail, field = "" }) {
  const stated = field && detail.startsWith(`${field}: `);
  const cause = reworded(stated ? detail.slice(field.length + 2) : detail).replace(/\.?$/, ".");
  const name = field.split(".")[0];
  if (!stated || cause.includes(" does not state its ")) return cause;
  if (UNSEEN.includes(name)) return cause.replace(/^[a-z]+ /, spaced);
  return `${spaced(name)}${/^(must|is) /.test(cause) ? "" : ":"} ${cause}`;
}

/** The service marks commands and codes with backticks. This is never for text that a user wrote. */
export const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
