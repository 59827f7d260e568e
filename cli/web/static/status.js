// The header's state, and what holds the service up.

import { $, draw, element } from "./dom.js";
import { counted } from "./format.js";

export function showStatus({ workers, starting, suspended, paused, stalled, dead_letters: dead }) {
  const problems = [
    !workers && !starting && ["error", "No worker is running, so texts wait in the queue. Start one with `bayesq worker`."],
    suspended && ["error", "The workers are suspended. Run `rq resume`."],
    paused && ["error", `${paused}.`],
    stalled.length && ["error", "A consumer group is stalled, so submissions are refused. See `bayesq status`."],
    dead && ["warning", `${counted(dead, "dead letter")} set aside. See \`bayesq dead list\`.`],
  ].filter(Boolean);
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
