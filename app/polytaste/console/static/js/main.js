// Shows the view that the address names, or the gate in front of it.

import { fill } from "./dom.js";
import { explore } from "./explore/view.js";
import { GATES } from "./gates.js";
import { notice } from "./notice.js";
import { operate } from "./operate/view.js";
import { onChange, refresh, session } from "./session.js";
import { drawTools } from "./tools.js";
import { tradeoff } from "./tradeoff/view.js";

// A view is {element, show(parameters)}. It is built once, so an upload survives a visit to another view.
const VIEWS = new Map(Object.entries({ explore, tradeoff, operate }));
const built = new Map();

const main = document.querySelector("main");
const trouble = notice();
let shown;

function render() {
  if (!session.access) return;
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const name = VIEWS.has(asked)
    ? asked
    : session.model || session.access === "locked"
      ? "explore"
      : "operate";
  // Without a name in the address, the first trained model would pull the reader away from Operate.
  if (name === "operate") history.replaceState(null, "", "#operate");

  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Polytaste`;
  }
  drawTools(document.getElementById("tools"), fail);

  const gate = gateFor(name);
  if (!gate && !built.has(name)) built.set(name, VIEWS.get(name)());
  if (shown !== (gate ?? name)) fill(main, trouble.element, gate ? GATES[gate]() : built.get(name).element);
  shown = gate ?? name;
  if (!gate) built.get(name).show(new URLSearchParams(query));
}

function gateFor(name) {
  if (name === "operate") return session.access === "admin" ? null : "admin";
  if (session.access === "locked") return "key";
  return session.model ? null : "model";
}

function connect() {
  refresh().then(() => trouble.clear(), fail);
}

function fail(error) {
  trouble.fail(error, { again: connect });
}

fill(main, trouble.element);
onChange(render);
addEventListener("hashchange", () => {
  render();
  connect();
});
addEventListener("focus", connect);
connect();
