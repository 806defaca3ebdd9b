// The replay's player. It knows nothing of pools: a film is sprites that follow tracks, laid out by
// reports/src/replay, where film.rs describes each field.

/**
 * @typedef {number[]} Track A tick, the value from then on, the next tick, and so on.
 * @typedef {[number, number]} Point
 * @typedef {[number, number, number, number]} Area
 * @typedef {{track: number, words: Record<number, string>}} Reading
 * @typedef {{kind: "text", at: Point, text: string, reading: Reading | null, paint: string, is_right: boolean, is_bold: boolean}} TextSprite
 * @typedef {{kind: "line", points: Point[], paint: string, is_dashed: boolean}} LineSprite
 * @typedef {{kind: "cell", area: Area, track: number, source: Point | null}} CellSprite
 * @typedef {{kind: "bar", area: Area, track: number, full: number, paint: string}} BarSprite
 * @typedef {{kind: "queue", places: Point[], radius: number, room: number, track: number, stays: number[][], ages: [number, string][]}} QueueSprite
 * @typedef {{kind: "plot", area: Area, track: number, range: Point, paint: string, is_filled: boolean}} PlotSprite
 *
 * @typedef {object} Panel
 * @property {string} name
 * @property {string} method
 * @property {number} height
 * @property {Track[]} tracks
 * @property {{label: string, reading: Reading, warns: boolean}[]} counters
 * @property {number} captions
 * @property {string[]} texts
 * @property {(TextSprite | LineSprite | CellSprite | BarSprite | QueueSprite | PlotSprite)[]} sprites
 *
 * @typedef {object} Film
 * @property {number} width
 * @property {number} end
 * @property {number | null} burst
 * @property {{start: number, step: number, decimals: number, unit: string}} clock
 * @property {{label: string, ticks_per_s: number}[]} speeds
 * @property {number} speed
 * @property {string} note
 * @property {number[]} arrivals
 * @property {{label: string, paint: string, is_round: boolean, is_hollow: boolean}[]} legend
 * @property {{fill: string, rise: string | null, dot: string | null}[]} looks
 * @property {Panel[]} panels
 */

/** The values of a cell's track for a request in service, and for one that is there already. */
const [BUSY, BOUND] = [1, 5];
/** How long a request is seen flying to its worker, in seconds. */
const FLIGHT_S = 0.18;
/** The least width of a panel, in ems. */
const PANEL_EMS = 20.5;
const ICONS = {
  play: "M3 1l12 7-12 7z",
  pause: "M3 1h4v14H3zM9 1h4v14H9z",
  back: "M11 2v12L3 8zM12 2h2v12h-2z",
  on: "M5 2v12l8-6zM2 2h2v12H2z",
  farBack: "M8 3v10L0 8zM16 3v10L8 8z",
  farOn: "M0 3v10l8-5zM8 3v10l8-5z",
  burst: "M0 14v-3h3l3-9h3l3 9h4v3z",
  full: "M1 1h5v2H3v3H1zM10 1h5v5h-2V3h-3zM1 10h2v3h3v2H1zM13 10h2v5h-5v-2h3z",
};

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
  #calm = matchMedia("(prefers-reduced-motion: reduce)");
  #ended = new AbortController();
  #root;
  #film;
  #parts;
  #observers;

  /** @param {HTMLElement} root @param {Film} film @param {boolean} autoplay */
  constructor(root, film, autoplay) {
    this.#root = root;
    this.#film = film;
    this.#parts = this.#build();
    const { signal } = this.#ended;
    root.addEventListener("keydown", (event) => this.#press(event), { signal });
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => this.redraw(), { signal });
    const seen = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) this.play();
    }, { rootMargin: "0px 0px -25% 0px" });
    const resized = new ResizeObserver(() => requestAnimationFrame(() => this.redraw()));
    this.#observers = { seen, resized };
    this.load(film);
    resized.observe(root);
    if (autoplay && !this.#calm.matches) seen.observe(this.#parts.panels);
  }

  /**
   * Shows another film, at its worst burst, or with `keepTime` at the same share of its length.
   * It goes on playing if it was.
   * @param {Film} film
   * @param {{keepTime?: boolean}} [options]
   */
  load(film, { keepTime = false } = {}) {
    const { panels, legend, note, speed, scrubber, arrivals, burst } = this.#parts;
    this.tick = keepTime ? (this.tick / this.#film.end) * film.end : (film.burst ?? 0);
    const chosen = film.speeds.findIndex(({ label }) => keepTime && label === speed.value);
    this.#film = film;
    this.#views = film.panels.map((panel) => new PanelView(film, panel));
    panels.replaceChildren(...this.#views.map((view) => view.element));
    speed.replaceChildren(...film.speeds.map(({ label }) => new Option(label)));
    speed.selectedIndex = chosen < 0 ? film.speed : chosen;
    this.#root.style.setProperty("--panels", String(film.panels.length));
    scrubber.max = String(film.end);
    burst.hidden = film.burst === null;
    note.textContent = film.note;
    legend.replaceChildren(...film.legend.map(({ label, paint, is_round, is_hollow }) => {
      const sample = make("i", `${is_round ? "player-round" : ""} ${is_hollow ? "player-hollow" : ""}`);
      sample.style.color = `var(--${paint})`;
      return make("li", "", sample, label);
    }));
    const [most, width] = [Math.max(1, ...film.arrivals), 16 / film.arrivals.length];
    const bars = film.arrivals.map((count, bar) => `M${bar * width} 16v${(-15 * count) / most}h${0.8 * width}V16z`);
    for (const picture of arrivals) picture.firstElementChild?.setAttribute("d", bars.join(""));
    this.redraw();
  }

  play() {
    this.pause();
    if (this.tick >= this.#film.end) this.tick = 0;
    this.#setPlaying(true);
    let before = performance.now();
    /** @param {number} now */
    const advance = (now) => {
      // A hidden tab gets no frames, and should not skip ahead for it.
      const elapsed = Math.min(Math.max(now - before, 0) / 1000, 0.25);
      before = now;
      this.tick = Math.min(this.tick + elapsed * this.#rate(), this.#film.end);
      if (this.tick === this.#film.end) return this.pause();
      this.#draw();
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
    const { panels } = this.#parts;
    const fitting = Math.floor(panels.clientWidth / (PANEL_EMS * parseFloat(getComputedStyle(panels).fontSize)));
    const rows = Math.ceil(this.#views.length / Math.max(1, Math.min(fitting, 4)));
    panels.style.setProperty("--columns", String(Math.ceil(this.#views.length / rows)));
    for (const view of this.#views) view.fit();
    this.#draw();
  }

  /** Stops it and empties its element. */
  destroy() {
    this.pause();
    this.#ended.abort();
    this.#observers.resized.disconnect();
    this.#root.replaceChildren();
  }

  #build() {
    /** @param {string} label @param {string} icon @param {() => void} act */
    const button = (label, icon, act, className = "") => {
      const element = make("button", className, picture(icon));
      element.type = "button";
      element.title = element.ariaLabel = label;
      element.addEventListener("click", act);
      return element;
    };
    const parts = {
      play: button("Play", ICONS.play, () => this.#toggle(), "player-play"),
      burst: button("Worst burst", ICONS.burst, () => this.seek(this.#film.burst ?? 0)),
      scrubber: make("input"),
      arrivals: [picture(""), picture("")],
      clock: make("span", "player-clock"),
      speed: make("select"),
      panels: make("div", "player-panels"),
      legend: make("ul", "player-legend"),
      note: make("p", "player-note"),
    };
    const { play, burst, scrubber, arrivals, clock, speed, panels, legend, note } = parts;
    Object.assign(scrubber, { type: "range", min: "0", ariaLabel: "Time", title: "Arrivals over time" });
    scrubber.addEventListener("input", () => this.seek(scrubber.valueAsNumber));
    for (const bars of arrivals) bars.setAttribute("preserveAspectRatio", "none");
    speed.ariaLabel = "Speed";
    const buttons = make("div", "player-buttons",
      button("Previous decision", ICONS.farBack, () => this.step(-1, "caption")),
      button("Previous event", ICONS.back, () => this.step(-1)),
      play,
      button("Next event", ICONS.on, () => this.step(1)),
      button("Next decision", ICONS.farOn, () => this.step(1, "caption")),
      burst);
    const full = button("Full screen", ICONS.full, () => this.#fill(), "player-full");
    full.hidden = !document.fullscreenEnabled;
    const keys = "Space plays. ← and → step by event, and with Shift by decision. − and + set the speed. B goes to the burst, and F fills the screen.";
    this.#root.classList.add("player");
    Object.assign(this.#root, { tabIndex: 0, role: "group", ariaLabel: "Replay" });
    this.#root.replaceChildren(
      make("div", "player-bar", buttons, clock, make("div", "player-scrubber", ...arrivals, scrubber), speed, full),
      panels, legend, note, make("p", "player-note player-keys", keys));
    return parts;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [{ speed }, { end, burst }] = [this.#parts, this.#film];
    const isTaken = event.target === speed || (event.key === " " && event.target instanceof HTMLButtonElement);
    if (isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    const unit = event.shiftKey ? "caption" : "event";
    const faster = (by = 1) => (speed.selectedIndex = Math.min(Math.max(speed.selectedIndex + by, 0), speed.length - 1));
    /** @type {Record<string, (() => unknown) | undefined>} */
    const actions = {
      " ": () => this.#toggle(),
      arrowleft: () => this.step(-1, unit),
      arrowright: () => this.step(1, unit),
      home: () => this.seek(0),
      end: () => this.seek(end),
      "-": () => faster(-1),
      "+": faster,
      "=": faster,
      b: () => this.seek(burst ?? 0),
      f: () => this.#fill(),
    };
    const act = actions[event.key.toLowerCase()];
    if (act) event.preventDefault();
    act?.();
  }

  #toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  #fill() {
    if (document.fullscreenElement) void document.exitFullscreen();
    else if (document.fullscreenEnabled) void this.#root.requestFullscreen();
  }

  #rate() {
    return this.#film.speeds[this.#parts.speed.selectedIndex].ticks_per_s;
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    const { play } = this.#parts;
    this.playing = playing;
    play.title = play.ariaLabel = playing ? "Pause" : "Play";
    play.querySelector("path")?.setAttribute("d", playing ? ICONS.pause : ICONS.play);
    // Captions are read out when stepping, and would be a flood when playing.
    for (const view of this.#views) view.captions.ariaLive = playing ? "off" : "polite";
  }

  #draw() {
    const { scrubber, clock, arrivals } = this.#parts;
    const tick = Math.floor(this.tick);
    scrubber.value = String(tick);
    clock.textContent = scrubber.ariaValueText = timeOf(this.#film, tick);
    arrivals[1].style.clipPath = `inset(0 ${100 - (100 * tick) / this.#film.end}% 0 0)`;
    const flight = this.playing && !this.#calm.matches ? FLIGHT_S * this.#rate() : 0;
    for (const view of this.#views) view.draw(tick, flight);
  }
}

/** One panel: its words as HTML, and its sprites on a canvas. */
class PanelView {
  #canvas = make("canvas");
  #pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
  /** @type {Map<string, string>} */
  #colours = new Map();
  /** @type {Map<PlotSprite, Path2D>} */
  #plots = new Map();
  #lines = [make("li"), make("li"), make("li")];
  #family = "";
  #film;
  #panel;
  #values;

  /** @param {Film} film @param {Panel} panel */
  constructor(film, panel) {
    this.#film = film;
    this.#panel = panel;
    this.#values = panel.counters.map(() => make("dd"));
    const counters = panel.counters.map(({ label }, index) => make("div", "", make("dt", "", label), this.#values[index]));
    this.captions = make("ol", "player-captions", ...this.#lines);
    this.#canvas.style.aspectRatio = `${film.width} / ${panel.height}`;
    Object.assign(this.#canvas, { role: "img", ariaLabel: `The queue and the workers of ${panel.name}` });
    const name = Object.assign(make("span", "", panel.name), { title: panel.name });
    this.element = make("div", "player-panel",
      make("h3", "", name, make("small", "", panel.method)),
      make("dl", "player-counters", ...counters), this.captions, this.#canvas);
  }

  fit() {
    const scale = (Math.max(this.#canvas.clientWidth, 1) * devicePixelRatio) / this.#film.width;
    this.#canvas.width = Math.ceil(this.#film.width * scale);
    this.#canvas.height = Math.ceil(this.#panel.height * scale);
    this.#pen.scale(scale, scale);
    this.#family = getComputedStyle(this.#canvas).fontFamily;
    this.#colours.clear();
  }

  /** @param {number} tick @param {number} flight In ticks. With 0, nothing flies. */
  draw(tick, flight) {
    const [{ tracks, sprites, counters, texts, height }, pen] = [this.#panel, this.#pen];
    counters.forEach(({ reading, warns }, index) => {
      setText(this.#values[index], this.#read(reading, tick));
      this.#values[index].classList.toggle("player-bad", warns && at(tracks[reading.track], tick) !== 0);
    });
    const captions = tracks[this.#panel.captions];
    const latest = passed(captions, tick) - 1;
    this.#lines.forEach((line, age) => {
      const index = 2 * (latest - age);
      setText(line, index >= 0 ? (texts[captions[index + 1]] ?? "") : age > 0 ? "" : "No decision yet");
      if (index >= 0) line.dataset.time = timeOf(this.#film, captions[index]);
      else delete line.dataset.time;
    });
    this.captions.classList.toggle("player-fresh", tick - captions[2 * latest] <= 2 * flight);

    pen.clearRect(0, 0, this.#film.width + 1, height + 1);
    Object.assign(pen, { lineWidth: 1.2, textBaseline: "middle", lineJoin: "round" });
    for (const sprite of sprites) {
      if (sprite.kind === "text") this.#text(sprite, tick);
      else if (sprite.kind === "line") this.#line(sprite);
      else if (sprite.kind === "cell") this.#cell(sprite, tick);
      else if (sprite.kind === "bar") this.#bar(sprite, tick);
      else if (sprite.kind === "queue") this.#queue(sprite, tick);
      else this.#plot(sprite, tick);
    }
    for (const sprite of sprites) if (sprite.kind === "cell") this.#flight(sprite, tick, flight);
  }

  /** @param {TextSprite} sprite @param {number} tick */
  #text({ at: [x, y], text, reading, paint, is_right, is_bold }, tick) {
    const pen = this.#pen;
    pen.font = `${is_bold ? 600 : 400} 12px ${this.#family}`;
    if (paint === "mark") {
      const width = pen.measureText(text).width + 3;
      this.#block([x - width, y - 6.5, width + 1, 13], 3, "card");
    }
    Object.assign(pen, { textAlign: is_right ? "right" : "left", fillStyle: this.#colour(paint) });
    pen.fillText(reading ? text.replace("{}", this.#read(reading, tick)) : text, x, y);
  }

  /** @param {LineSprite} sprite */
  #line({ points, paint, is_dashed }) {
    const pen = this.#pen;
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.strokeStyle = this.#colour(paint);
    pen.setLineDash(is_dashed ? [4, 3] : []);
    pen.stroke();
    pen.setLineDash([]);
  }

  /** @param {CellSprite} sprite @param {number} tick */
  #cell({ area, track: id }, tick) {
    const [[x, y, size], track] = [area, this.#panel.tracks[id]];
    const look = this.#film.looks[at(track, tick)];
    if (!look) return;
    this.#block(area, size * 0.22, look.fill);
    if (look.rise) {
      const next = 2 * passed(track, tick);
      const risen = (size * (tick - track[next - 2])) / ((track[next] ?? this.#film.end + 1) - track[next - 2]);
      const [upper, lower] = [Math.max(size * 0.22 - (size - risen), 0), size * 0.22];
      this.#block([x, y + size - risen, size, risen], [upper, upper, lower, lower], look.rise);
    }
    if (look.dot) this.#dot([x + size / 2, y + size / 2], size * 0.19, look.dot);
  }

  /** @param {CellSprite} sprite @param {number} tick @param {number} flight */
  #flight({ area: [x, y, size], track: id, source }, tick, flight) {
    const track = this.#panel.tracks[id];
    const next = 2 * passed(track, tick);
    const left = (track[next] - tick) / flight;
    if (!source || track[next + 1] !== BUSY || left >= 1 || at(track, tick) === BOUND) return;
    const [toX, toY] = [x + size / 2, y + size / 2];
    this.#dot([toX + (source[0] - toX) * left, toY + (source[1] - toY) * left], 3.5, "waiting");
  }

  /** @param {BarSprite} sprite @param {number} tick */
  #bar({ area: [x, y, width, height], track, full, paint }, tick) {
    this.#block([x, y, width, height], 3, "vacant");
    this.#block([x, y, (width * at(this.#panel.tracks[track], tick)) / full, height], 3, paint);
  }

  /** @param {QueueSprite} sprite @param {number} tick */
  #queue({ places, radius, room, track, stays, ages }, tick) {
    const length = at(this.#panel.tracks[track], tick);
    const present = stays.filter(([came, left]) => came <= tick && tick < left);
    places.forEach((place, index) => {
      if (index < length) {
        const [came, , attempt] = present[index] ?? [tick, 0, 0];
        this.#dot(place, radius, ages.findLast(([age]) => tick - came > age)?.[1] ?? "waiting");
        if (attempt > 0) this.#dot(place, radius / 2, "card");
      } else if (index < room) this.#dot(place, radius, "vacant");
    });
  }

  /** @param {PlotSprite} sprite @param {number} tick */
  #plot(sprite, tick) {
    const [pen, [x, y, width, height]] = [this.#pen, sprite.area];
    const path = this.#plots.get(sprite) ?? steps(sprite, this.#panel.tracks[sprite.track], this.#film.end);
    this.#plots.set(sprite, path);
    pen.fillStyle = pen.strokeStyle = this.#colour(sprite.paint);
    if (sprite.is_filled) pen.fill(path);
    else pen.stroke(path);
    const now = x + (width * tick) / this.#film.end;
    Object.assign(pen, { fillStyle: this.#colour("card"), globalAlpha: 0.75 });
    // Only the topmost of the plots that share an area fades what is to come.
    const next = this.#panel.sprites[this.#panel.sprites.indexOf(sprite) + 1];
    if (next?.kind !== "plot") pen.fillRect(now, y - 1, x + width - now + 1, height + 2);
    Object.assign(pen, { fillStyle: this.#colour("muted"), globalAlpha: 1 });
    pen.fillRect(now - 0.5, y, 1, height);
  }

  /** @param {Area} area @param {number | number[]} radius @param {string} paint */
  #block(area, radius, paint) {
    this.#pen.beginPath();
    this.#pen.roundRect(...area, radius);
    this.#pen.fillStyle = this.#colour(paint);
    this.#pen.fill();
  }

  /** @param {Point} centre @param {number} radius @param {string} paint */
  #dot([x, y], radius, paint) {
    this.#block([x - radius, y - radius, 2 * radius, 2 * radius], radius, paint);
  }

  /** @param {Reading} reading @param {number} tick */
  #read({ track, words }, tick) {
    const value = at(this.#panel.tracks[track], tick);
    return words[value] ?? String(value);
  }

  /** A canvas takes no variables, so the element's style resolves them. @param {string} paint */
  #colour(paint) {
    let colour = this.#colours.get(paint);
    if (!colour) {
      this.#canvas.style.color = `var(--${paint})`;
      colour = getComputedStyle(this.#canvas).color;
      this.#colours.set(paint, colour);
    }
    return colour;
  }
}

/** How many changes come no later than `tick`. @param {Track} track @param {number} tick */
function passed(track, tick) {
  let [low, high] = [0, track.length >> 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (track[2 * middle] <= tick) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Track} track @param {number} tick */
function at(track, tick) {
  return track[2 * passed(track, tick) - 1] ?? 0;
}

/** The outline of a plot. @param {PlotSprite} sprite @param {Track} track @param {number} end */
function steps({ area: [x, y, width, height], range: [low, high], is_filled }, track, end) {
  const path = new Path2D();
  /** @param {number} tick @param {number} value */
  const to = (tick, value) => {
    const share = Math.min(Math.max((value - low) / (high - low), 0), 1);
    path.lineTo(x + (width * tick) / end, y + height * (1 - share));
  };
  if (is_filled) to(0, low);
  to(0, at(track, 0));
  for (let index = 2 * passed(track, 0); index < track.length; index += 2) {
    to(track[index], track[index - 1] ?? 0);
    to(track[index], track[index + 1]);
  }
  to(end, at(track, end));
  if (is_filled) to(end, low);
  return path;
}

/** @param {Film} film @param {number} tick */
function timeOf({ clock: { start, step, decimals, unit } }, tick) {
  return `${(start + tick * step).toFixed(decimals)} ${unit}`;
}

/** Leaves text that is right alone, so that it is not read out again. @param {Node} node @param {string} text */
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Strings among the children stay text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [className]
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} outline A path within 16 by 16. */
function picture(outline) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.ariaHidden = "true";
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}
