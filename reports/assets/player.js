// The replay's player. It knows nothing of pools: it keeps the time, and has the panels of a film
// drawn. reports/src/assets.rs joins it and its imports into one module, so their top-level names
// must all differ, and each import must take one line.

import { Controls, KEYS } from "./player/controls.js";
import { make } from "./player/elements.js";
import { passed } from "./player/film.js";
import { Theme } from "./player/painter.js";
import { PanelView } from "./player/panel.js";

/** @import { Film } from "./player/film.js" */

/** How long a request is seen flying to its worker, in seconds. */
const FLIGHT_S = 0.18;
/** The least width of a panel, in ems. */
const PANEL_EMS = 20.5;

/**
 * Fills `root` with a player, at the film's worst burst. It starts when it comes into view, unless
 * the viewer prefers reduced motion or `autoplay` is false.
 * @param {HTMLElement} root
 * @param {Film} film
 * @param {{autoplay?: boolean}} [options]
 */
export function mount(root, film, { autoplay = true } = {}) {
  return new Player(root, film, autoplay);
}

class Player {
  /** Whether it is playing. */
  playing = false;
  /** The time shown, in the film's ticks. */
  tick = 0;
  /** @type {PanelView[]} */
  #views = [];
  #frame = 0;
  /** Whether any of it is on the screen. If not, it plays on without drawing. */
  #isVisible = true;
  #calm = matchMedia("(prefers-reduced-motion: reduce)");
  #ended = new AbortController();
  #panels = make("div", "player-panels");
  #legend = make("ul", "player-legend");
  #note = make("p", "player-note");
  #probe = make("span");
  #root;
  #film;
  #theme;
  #controls;
  #observers;

  /** @param {HTMLElement} root @param {Film} film @param {boolean} autoplay */
  constructor(root, film, autoplay) {
    this.#root = root;
    this.#film = film;
    this.#controls = new Controls(root, film, {
      toggle: () => (this.playing ? this.pause() : this.play()),
      seek: (tick) => this.seek(tick),
      step: (direction, unit) => this.step(direction, unit),
    });
    root.classList.add("player");
    Object.assign(root, { tabIndex: 0, role: "group", ariaLabel: "Replay" });
    root.replaceChildren(this.#controls.element, this.#panels, this.#legend, this.#note, make("p", "player-note player-keys", KEYS), this.#probe);
    this.#theme = new Theme(this.#probe);
    const { signal } = this.#ended;
    root.addEventListener("keydown", (event) => this.#controls.press(event), { signal });
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => this.redraw(), { signal });
    const seen = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) this.play();
    }, { rootMargin: "0px 0px -25% 0px" });
    const resized = new ResizeObserver(() => requestAnimationFrame(() => this.redraw()));
    const visible = new IntersectionObserver((entries) => (this.#isVisible = entries.at(-1)?.isIntersecting ?? true));
    this.#observers = { seen, resized, visible };
    this.load(film);
    resized.observe(root);
    visible.observe(root);
    if (autoplay && !this.#calm.matches) seen.observe(this.#panels);
  }

  /**
   * Shows another film, at its worst burst, or with `keepTime` at the same share of its length.
   * It goes on playing if it was.
   * @param {Film} film
   * @param {{keepTime?: boolean}} [options]
   */
  load(film, { keepTime = false } = {}) {
    this.tick = keepTime ? (this.tick / this.#film.end) * film.end : (film.burst ?? 0);
    this.#film = film;
    this.#controls.load(film, keepTime);
    this.#views = film.panels.map((panel) => new PanelView(film, panel));
    this.#panels.replaceChildren(...this.#views.map((view) => view.element));
    this.#root.style.setProperty("--panels", String(film.panels.length));
    this.#note.textContent = film.note;
    this.#legend.replaceChildren(...film.legend.map(({ label, paint, is_round, is_hollow }) => {
      const sample = make("i", `${is_round ? "player-round" : ""} ${is_hollow ? "player-hollow" : ""}`);
      sample.style.color = `var(--${paint})`;
      return make("li", "", sample, label);
    }));
    this.#fit();
  }

  play() {
    this.seek(this.tick < this.#film.end ? this.tick : 0);
    this.#setPlaying(true);
    let before = performance.now();
    /** @param {number} now */
    const advance = (now) => {
      // A hidden tab gets no frames, and should not skip ahead for it.
      const elapsed = Math.min(Math.max(now - before, 0) / 1000, 0.25);
      before = now;
      this.tick = Math.min(this.tick + elapsed * this.#controls.rate, this.#film.end);
      if (this.tick === this.#film.end) return this.pause();
      if (this.#isVisible) this.#draw();
      this.#frame = requestAnimationFrame(advance);
    };
    this.#frame = requestAnimationFrame(advance);
  }

  pause() {
    this.#observers.seen.disconnect();
    cancelAnimationFrame(this.#frame);
    this.#setPlaying(false);
    this.#draw();
  }

  /** Pauses at a tick. @param {number} tick */
  seek(tick) {
    this.tick = Math.min(Math.max(tick, 0), this.#film.end);
    this.pause();
  }

  /**
   * Pauses at the next instant, or the one before, at which any panel has an event or a caption.
   * @param {1 | -1} direction
   * @param {"event" | "caption"} [unit]
   */
  step(direction, unit = "event") {
    let nearest = direction > 0 ? this.#film.end : 0;
    for (const { tracks, captions } of this.#film.panels) {
      for (const track of unit === "event" ? tracks : [tracks[captions]]) {
        const index = direction > 0 ? passed(track, this.tick) : passed(track, Math.ceil(this.tick) - 1) - 1;
        nearest = (direction > 0 ? Math.min : Math.max)(nearest, track[2 * index] ?? nearest);
      }
    }
    this.seek(nearest);
  }

  /** Fits the panels to their room and reads the colours again. Call it after changing the theme. */
  redraw() {
    this.#theme = new Theme(this.#probe);
    this.#fit();
  }

  /** Stops it and empties its element. */
  destroy() {
    this.pause();
    this.#ended.abort();
    for (const observer of Object.values(this.#observers)) observer.disconnect();
    this.#root.replaceChildren();
  }

  #fit() {
    const panels = this.#panels;
    const fitting = Math.floor(panels.clientWidth / (PANEL_EMS * parseFloat(getComputedStyle(panels).fontSize)));
    const rows = Math.ceil(this.#views.length / Math.max(1, Math.min(fitting, 4)));
    panels.style.setProperty("--columns", String(Math.ceil(this.#views.length / rows)));
    // The columns are equal, and each reading of a width after a change would cost a layout.
    const width = this.#views[0]?.canvas.clientWidth ?? 0;
    for (const view of this.#views) view.fit(width, this.#theme);
    this.#draw();
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    this.playing = playing;
    this.#controls.showPlaying(playing);
    // Captions are read out when stepping, and would be a flood when playing.
    for (const view of this.#views) view.captions.ariaLive = playing ? "off" : "polite";
  }

  #draw() {
    const tick = Math.floor(this.tick);
    const flight = this.playing && !this.#calm.matches ? FLIGHT_S * this.#controls.rate : 0;
    this.#controls.showTime(tick);
    for (const view of this.#views) view.draw(tick, flight);
  }
}
