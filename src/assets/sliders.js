// The sliders. The server says which there are, where they stop, and what they do to the text.

import { element } from "./dom.js";

/** @typedef {import("./server.js").Slider} Slider */

export class Sliders {
  /** @type {{slider: Slider, input: HTMLInputElement, output: HTMLElement}[]} */
  #rows = [];
  #root;
  #onMove;

  /** @param {HTMLElement} root @param {(id: string, value: number) => void} onMove */
  constructor(root, onMove) {
    this.#root = root;
    this.#onMove = onMove;
  }

  /** Keeps the elements if it can, so that a drag and the focus go on. @param {Slider[]} sliders */
  show(sliders) {
    const isSame = sliders.length === this.#rows.length && sliders.every(({ id }, index) => id === this.#rows[index].slider.id);
    if (!isSame) this.#build(sliders);
    this.#rows.forEach((row, index) => {
      const { value, stops, shown, is_moved } = (row.slider = sliders[index]);
      const distances = stops.map(([stop]) => Math.abs(stop - value));
      row.input.max = String(stops.length - 1);
      row.input.valueAsNumber = distances.indexOf(Math.min(...distances));
      row.output.textContent = row.input.ariaValueText = shown;
      row.output.classList.toggle("moved", is_moved);
    });
    this.#root.inert = false;
  }

  /** For while the text cannot be read. */
  disable() {
    this.#root.inert = true;
  }

  /** @param {Slider[]} sliders */
  #build(sliders) {
    /** @type {Map<string, HTMLElement>} */
    const groups = new Map();
    this.#rows = sliders.map((slider) => {
      const { id, group, label } = slider;
      const row = { slider, input: element("input", { type: "range", min: "0", ariaLabel: id }), output: element("span", { className: "value", ariaHidden: "true" }) };
      row.input.addEventListener("input", () => {
        const [value, shown] = row.slider.stops[row.input.valueAsNumber];
        row.output.textContent = row.input.ariaValueText = shown;
        this.#onMove(id, value);
      });
      // A long key breaks after a dot or an underscore.
      const words = label.split(/(?<=[._])/).flatMap((word) => [word, element("wbr")]);
      const box = groups.get(group) ?? element("fieldset", {}, element("legend", {}, group));
      groups.set(group, box);
      box.append(element("label", {}, element("span", {}, ...words), row.input, row.output));
      return row;
    });
    this.#root.replaceChildren(...groups.values());
  }
}
