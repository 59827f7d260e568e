// The header's state, and what holds the service up.

import { $, draw, element } from "./dom.js";
import { counted } from "./format.js";

export function showStatus({ workers, starting, suspended, problems }) {
  if (suspended) show("error", "Suspended", problems);
  else if (workers) show("good", counted(workers, "worker"), problems);
  else show(starting ? "warning" : "error", starting ? "Workers starting" : "No workers", problems);
  $("main").classList.remove("stale");
}

export function showOutage({ code, message }) {
  const state = { no_redis: "Redis is away", no_server: "Disconnected" }[code] ?? "Failing";
  show("error", state, [["error", `${state}: ${message.replace(/\.$/, "")}. This page keeps trying.`]]);
  $("main").classList.add("stale");
}

export const showSignedOut = () => show("quiet", "Signed out", []);

function show(className, state, problems) {
  $("#state").className = className;
  draw($("#state"), state, () => [state]);
  draw($("#problems"), problems, () =>
    problems.map(([kind, message]) => element("p", { className: `problem ${kind}` }, ...withCommands(message))),
  );
}

export const withCommands = (message) =>
  message.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
