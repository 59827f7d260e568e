// The box that tries a text, and teaches it.

import { post } from "./api.js";
import { $, highlighted, legend, note, quoted } from "./dom.js";
import { percent } from "./format.js";
import { withCommands } from "./status.js";

const TYPING_PAUSE_MS = 250;
const REASONS = {
  low_confidence: "low confidence",
  unfamiliar: "unlike the examples",
  fallback_label: "the fallback label",
  too_few_labels: "too few labels",
};

export class Trial {
  #box = $("#try-text");
  #model;
  #asking = false;
  #timer;

  constructor(onTaught) {
    this.#box.addEventListener("input", () => {
      note($("#try-note"), "");
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.ask(), TYPING_PAUSE_MS);
    });
    $("#teach-form").addEventListener("submit", async (event) => {
      event.preventDefault();
      if (await this.#teach($("#teach-form input").value)) onTaught();
    });
  }

  use(model) {
    this.#model = model;
    note($("#try-note"), "");
    this.ask();
  }

  /** Asks one question at a time, so that answers cannot cross. */
  async ask() {
    if (this.#asking) return void (this.#asking = "again");
    const text = this.#box.value;
    $("#teach-form").hidden = !text.trim();
    if (!text.trim()) return void ($("#answer").hidden = true);
    this.#asking = true;
    try {
      show(await post("explain", { model: this.#model, text }));
    } catch (error) {
      $("#answer").hidden = true;
      if (error.code === "unknown_model") note($("#try-note"), "quiet", "Give this text a label to create the model.");
      else note($("#try-note"), "error", "No answer: ", ...withCommands(error.message));
    }
    const again = this.#asking === "again";
    this.#asking = false;
    if (again) this.ask();
  }

  async #teach(label) {
    try {
      await post("feedback", { model: this.#model, label, text: this.#box.value });
    } catch (error) {
      note($("#try-note"), "error", "Not confirmed: ", ...withCommands(error.message));
      return false;
    }
    note($("#try-note"), "good", "Learned as ", quoted(label));
    $("#teach-form").reset();
    return true;
  }
}

function show(trial) {
  const { status, label, confidence, reason } = trial.result;
  $("#answer").hidden = false;
  $("#answer-label").textContent = label || "No guess";
  $("#answer-status").className = status === "ok" ? "good" : "warning";
  $("#answer-status").textContent = [status === "ok" ? "sure" : "unsure", REASONS[reason], label && percent(confidence)]
    .filter(Boolean)
    .join(" · ");
  $("#answer-text").replaceChildren(...highlighted(trial.pieces));
  $("#answer-legend").replaceChildren(...legend(trial));
}
