// The scenario's text: a clear textarea over a coloured copy of its lines.

import { element, part, withCode } from "./dom.js";

/** Each group is a class of the style sheet. */
const TOKENS = /(?<string>"(?:[^"\\]|\\.)*"|'[^']*')|(?<comment>#.*)|(?<heading>^\s*\[[\w.[\]-]*\])|(?<number>(?<![\w-])\d[\w.]*)/g;

export class Editor {
  #input = /** @type {HTMLTextAreaElement} */ (part("text"));
  #lines = part("lines");
  /** What each line shows, or null if it is marked with an error. @type {(string | null)[]} */
  #drawn = [];

  /** @param {(text: string) => void} onType */
  constructor(onType) {
    this.#input.addEventListener("input", () => {
      this.#draw();
      onType(this.text);
    });
  }

  get text() {
    return this.#input.value;
  }

  /** With `points`, it scrolls to the first line that changes. @param {string} text */
  show(text, { points = false } = {}) {
    const before = this.text.split("\n");
    if (text !== this.text) this.#input.value = text;
    this.#draw();
    const changed = this.#lines.children[text.split("\n").findIndex((line, index) => line !== before[index])];
    if (!points || !(changed instanceof HTMLElement)) return;
    this.#lines.querySelector(".changed")?.classList.remove("changed");
    changed.classList.add("changed");
    this.#scrollTo(changed);
  }

  /** Underlines what is wrong, and puts the message below it. @param {import("./server.js").Fault} fault */
  mark({ cause, remedy, place }) {
    const line = place && this.#lines.children[place.line - 1];
    if (!place || !(line instanceof HTMLElement)) return;
    const text = this.text.split("\n")[place.line - 1];
    const message = element("div", { className: "message" }, element("b", {}, ...withCode(cause)), ...withCode(remedy ?? ""));
    line.className = "wrong";
    line.replaceChildren(text.slice(0, place.from), element("mark", {}, text.slice(place.from, place.to)), text.slice(place.to), message);
    this.#drawn[place.line - 1] = null;
    if (document.activeElement !== this.#input) this.#scrollTo(line);
  }

  /** Selects what is wrong. @param {{line: number, from: number, to: number}} place */
  select({ line, from, to }) {
    const start = this.text.split("\n", line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    this.#input.focus({ preventScroll: true });
    this.#input.setSelectionRange(start + from, start + to);
    const wrong = this.#lines.children[line - 1];
    if (wrong instanceof HTMLElement) this.#scrollTo(wrong);
  }

  /** @param {HTMLElement} line */
  #scrollTo(line) {
    const box = part("editor");
    const below = line.offsetTop - box.scrollTop;
    if (below < 0 || below > box.clientHeight - 5 * line.offsetHeight) box.scrollTop = line.offsetTop - box.clientHeight / 3;
  }

  #draw() {
    const [texts, lines] = [this.text.split("\n"), [...this.#lines.children]];
    texts.forEach((text, index) => {
      if (index >= lines.length) this.#lines.append(coloured(text));
      else if (text !== this.#drawn[index]) lines[index].replaceWith(coloured(text));
    });
    for (const line of lines.slice(texts.length)) line.remove();
    this.#drawn = texts;
  }
}

/** @param {string} text */
function coloured(text) {
  const line = element("div");
  let end = 0;
  for (const { 0: token, index, groups = {} } of text.length > 1000 ? [] : text.matchAll(TOKENS)) {
    line.append(text.slice(end, index), element("span", { className: Object.keys(groups).find((name) => groups[name]) }, token));
    end = index + token.length;
  }
  line.append(text.slice(end));
  return line;
}
