// The review queue. The text under review stays put while new ones arrive.

import { get, post } from "./api.js";
import { $, draw, element, highlighted, legend, note, quoted } from "./dom.js";
import { moment, percent } from "./format.js";
import { withCommands } from "./status.js";

const MOST_ITEMS = 50; // that the server lists
const KEYS = 9;

const isAlike = (a, b) => a.text === b.text && JSON.stringify(a.fields) === JSON.stringify(b.fields);

export class Review {
  #model;
  #labels = [];
  #items = [];
  #current; // {item, choices, trial, pinned}
  #last; // the item that was labelled last
  #sending = false;
  #revision = 0; // a list that was asked for before a change is out of date
  #onTaught;

  constructor(onTaught) {
    this.#onTaught = onTaught;
    const input = $("#review-form input");
    input.addEventListener("input", () => {
      const label = input.value.trim();
      $("#review-form button").textContent = label && !this.#labels.includes(label) ? "Add new label" : "Label";
    });
    $("#review-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#label(input.value.trim());
    });
    document.addEventListener("keydown", (event) => this.#press(event));
  }

  use(model) {
    this.#model = model;
    this.#labels = [];
    this.#items = [];
    this.#last = undefined;
    this.#revision++;
    note($("#review-note"), "");
    this.#select(undefined);
  }

  async refresh(labels) {
    const revision = this.#revision;
    const items = await get("review", this.#model);
    if (revision !== this.#revision || this.#sending) return;
    this.#labels = labels;
    this.#items = items;
    // In a full list, the current text may only have been pushed out by newer ones.
    const stays = this.#current && (this.#current.pinned || items.length >= MOST_ITEMS || this.#place() >= 0);
    if (stays) this.#draw();
    else this.#select(items[0]);
  }

  #place() {
    return this.#items.findIndex((item) => isAlike(item, this.#current.item));
  }

  async #select(item, pinned = false) {
    // A few labels keep their keys from text to text. Of many, the likeliest get them.
    const few = this.#labels.length <= KEYS;
    const current = item && { item, pinned, choices: few ? this.#labels : [item.label].filter(Boolean) };
    this.#current = current;
    $("#review-form").reset();
    $("#review-form button").textContent = "Label";
    this.#draw();
    if (!item) return;
    // Without an answer, the text can be labelled all the same.
    current.trial = await post("explain", { model: this.#model, text: item.text, fields: item.fields }).catch(() => undefined);
    const likely = few ? [] : (current.trial?.result.top ?? []).map(([label]) => label);
    current.choices = [...new Set([...current.choices, ...likely])];
    this.#draw();
  }

  async #label(label) {
    if (this.#sending || !this.#current || !label) return;
    const [model, current] = [this.#model, this.#current];
    $("#current").ariaBusy = this.#sending = true;
    const error = await post("feedback", { model, label, id: current.item.id }).then(() => null, (error) => error);
    $("#current").ariaBusy = this.#sending = false;
    if (model !== this.#model) return;
    this.#revision++;
    if (!error) {
      this.#last = current.item;
      if (!this.#labels.includes(label)) this.#labels = [...this.#labels, label];
      const change = element("button", { onclick: () => this.#reopen() }, "Change");
      note($("#review-note"), "good", "Learned as ", quoted(label), change);
      this.#onTaught();
    } else if (error.code === "unknown_id") {
      note($("#review-note"), "warning", "That text expired or was forgotten, so nothing was learned.");
    } else {
      return note($("#review-note"), "error", "Not confirmed: ", ...withCommands(error.message));
    }
    const place = Math.max(0, this.#place());
    this.#items = this.#items.filter((item) => !isAlike(item, current.item));
    $("#review-form input").blur();
    this.#select(this.#items[place] ?? this.#items[0]);
  }

  #reopen() {
    if (this.#sending || !this.#last) return;
    note($("#review-note"), "quiet", "The label that you give now replaces the last one.");
    this.#select(this.#last, true);
  }

  #open(item) {
    if (item && !this.#sending) this.#select(item);
  }

  #press(event) {
    if (event.key === "Escape") return event.target.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
    const key = event.key.toLowerCase();
    if (key === "u") return this.#reopen();
    if (!this.#current) return;
    // A held key must not label texts that nobody has read.
    if (/^[1-9]$/.test(key) && !event.repeat) this.#label(this.#current.choices[key - 1]);
    if (key === "j" || key === "k") {
      this.#open(this.#items[this.#place() + (key === "j" ? 1 : -1)]);
      $("#waiting [aria-current=true]")?.scrollIntoView({ block: "nearest" });
    }
    if (key === "/") {
      event.preventDefault();
      $("#review-form input").focus();
    }
  }

  #draw() {
    const [items, current] = [this.#items, this.#current];
    $("#review-count").hidden = !items.length;
    $("#review-count").textContent = items.length >= MOST_ITEMS ? `${MOST_ITEMS}+` : items.length;
    $("#review-empty").hidden = Boolean(current);
    $("#current").hidden = $("#keys").hidden = !current;
    const place = current ? this.#place() : -1;
    draw($("#waiting"), [items, place], () => items.map((item, at) => this.#row(item, at === place)));
    if (!current) return;
    const { item, trial, choices } = current;
    const guess = trial ? trial.result.label : item.label;
    draw($("#current-text"), [item.text, trial?.pieces], () => [
      ...(trial ? highlighted(trial.pieces) : [item.text]),
      item.cut ? "…" : "",
    ]);
    draw($("#current-facts"), [item, trial], () => [
      `${moment(item.time)} · `,
      quoted(item.id),
      ...Object.entries(item.fields).flatMap(([name, value]) => [" · ", quoted(`${name}: ${value.slice(0, 300)}`)]),
      ...(trial?.runner_up ? [" · ", ...legend(trial)] : []),
    ]);
    draw($("#choices"), [choices, guess], () => choices.map((label, at) => this.#choice(label, at, label === guess)));
  }

  #row(item, isCurrent) {
    const cells = [
      quoted(item.text.slice(0, 300)),
      quoted(item.label || "no guess", "quiet"),
      element("span", { className: "quiet" }, item.label ? percent(item.confidence) : ""),
    ];
    return element("li", {}, element("button", { ariaCurrent: isCurrent, onclick: () => this.#open(item) }, ...cells));
  }

  #choice(label, at, isGuess) {
    // The second click of a double click would land on the next text.
    const onclick = (event) => event.detail < 2 && this.#label(label);
    const properties = { className: isGuess ? "guess" : "", title: label, onclick };
    return element("button", properties, element("kbd", {}, at + 1), quoted(label));
  }
}
