// Polls the server, and hands what it says to each part of the page.

import { get, token } from "./api.js";
import { $, draw, element } from "./dom.js";
import { showFigures } from "./figures.js";
import { counted } from "./format.js";
import { Review } from "./review.js";
import { showOutage, showSignedOut, showStatus } from "./status.js";
import { Trial } from "./trial.js";

const POLL_MS = 2000;

let shown; // the model
let timer;
let polls = 0;

const trial = new Trial(taught);
const review = new Review(taught);

function taught() {
  trial.ask();
  poll();
}

const wanted = () => new URLSearchParams(location.hash.slice(1)).get("model") ?? shown ?? "";

/** A newer poll takes over from one that is under way. */
async function poll() {
  clearTimeout(timer);
  const turn = ++polls;
  try {
    const overview = await get("overview", wanted());
    if (turn !== polls) return;
    show(overview);
    await review.refresh(overview.labels);
  } catch (error) {
    if (turn !== polls) return;
    if (error.code === "unauthorized") return askForToken();
    showOutage(error);
  }
  if (turn === polls && !document.hidden) timer = setTimeout(poll, POLL_MS);
}

function show(overview) {
  const { model, models, labels, examples, namespace } = overview;
  $("#sign-in").hidden = true;
  $("main").hidden = false;
  $("#welcome").hidden = models.length > 0;
  $("#picker").hidden = $("#model-size").hidden = !models.length;
  $("#model-size").textContent = `${counted(examples, "example")}, ${counted(labels.length, "label")}`;
  $("#namespace").textContent = namespace === "bayesq" ? "" : `namespace ${namespace}`;
  draw($("#model"), [models, model], () =>
    models.map((name) => element("option", { value: name, selected: name === model }, name)),
  );
  draw($("#labels"), labels, () => labels.toSorted().map((value) => element("option", { value })));
  if (model !== shown) {
    shown = model;
    trial.use(model);
    review.use(model);
  }
  showStatus(overview);
  showFigures(overview);
}

function askForToken() {
  $("#sign-in-error").textContent = token.get() ? "That is not the token." : "";
  token.clear();
  showSignedOut();
  $("main").hidden = $("#picker").hidden = $("#model-size").hidden = true;
  $("#sign-in").hidden = false;
  $("#token").focus();
}

$("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set($("#token").value.trim());
  event.target.reset();
  poll();
});
$("#model").addEventListener("change", ({ target }) => {
  location.hash = new URLSearchParams({ model: target.value });
  target.blur(); // so that keys go to the review queue
});
window.addEventListener("hashchange", poll);
document.addEventListener("visibilitychange", poll);
$("#plotly").addEventListener("load", poll);
poll();
