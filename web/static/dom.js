// Every node is built here, from text nodes, so that users' text is never parsed as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Users' text, kept from turning the direction of what is around it. */
export const quoted = (text, className = "") => element("bdi", { className }, text);

const drawn = new WeakMap();

/** Redraws only when the data changed, so that a poll takes no focus, click or selection. */
export function draw(parent, data, children) {
  const json = JSON.stringify(data);
  if (drawn.get(parent) !== json) parent.replaceChildren(...children());
  drawn.set(parent, json);
}

export function note(node, className, ...children) {
  node.className = `note ${className}`;
  node.replaceChildren(...children);
}

const FAINTEST = 0.12; // of the strongest word's weight

export function highlighted(pieces) {
  return pieces.map(([text, weight]) => {
    if (Math.abs(weight) < FAINTEST) return text;
    const mark = element("mark", { className: weight > 0 ? "for" : "against" }, text);
    mark.style.setProperty("--weight", Math.max(0.3, Math.abs(weight)));
    return mark;
  });
}

export function legend({ result, runner_up }) {
  if (!runner_up) return [];
  return [
    "Words ",
    element("mark", {}, "for ", quoted(result.label)),
    " and ",
    element("mark", { className: "against" }, "for ", quoted(runner_up)),
  ];
}
