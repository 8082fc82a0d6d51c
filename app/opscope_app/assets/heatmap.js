// One heatmap: tiles of coloured cells, with numbers where they fit. figures/heatmap.py describes its data.
// Both scales keep their order under every common colour blindness.
const VIRIDIS = [[68, 1, 84], [70, 50, 127], [54, 92, 141], [39, 127, 142], [31, 161, 135], [74, 194, 109], [159, 218, 58], [253, 231, 37]];
const [BELOW, ZERO, ABOVE] = [[33, 102, 172], [138, 143, 152], [217, 95, 2]];
const SPECIALS = { NaN: [231, 41, 138], inf: [230, 97, 1], "-inf": [31, 155, 209] };
const [TITLE, FOOTER, CAPTION, TICKS, GAP, NARROWEST] = [20, 17, 15, 13, 10, 104]; // pixels
const [CHARACTER, TALLEST_CELL, MOST_OPERAND_TILES] = [6.1, 36, 16];

function make(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "path", "text", "g"].includes(tag);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

const sequence = (count, first = 0) => Array.from({ length: count }, (_, n) => first + n);
const numberOf = (text) => ({ true: 1, false: 0 })[text] ?? Number(text);
const mix = (from, to, share) => from.map((channel, n) => channel + (to[n] - channel) * share);

// The most digits that fit.
function shorten(text, room) {
  if (text.length <= room) return text;
  if (/^[a-z]/.test(text)) return text[0];
  const forms = [5, 4, 3, 2, 1].map((digits) => Number(Number(text).toPrecision(digits)));
  const texts = forms.flatMap((x) => [String(x), x.toExponential().replace("e+", "e"), String(x).replace(/^(-?)0\./, "$1.")]);
  return texts.find((form) => form.length <= room) ?? "";
}

function indexOf(grid, cell) {
  let rest = grid.elements[cell];
  return grid.shape.reduceRight((index, size) => ((index.unshift(rest % size), (rest = Math.floor(rest / size))), index), []);
}

class Heatmap {
  constructor(grid, panel) {
    Object.assign(this, { grid, panel, firstTile: 0, lit: null, tiles: [] });
    this.tileSize = grid.rows.count * grid.columns.count;
    this.element = make("div", { class: `heatmap ${grid.sources ? "operand" : "result"}`, "data-tensor": grid.tensor });
    this.element.heatmap = this;
    this.longest = panel.texts.reduce((most, text) => Math.max(most, Math.min(text.length, text.includes(".") ? 7 : 11)), 1);
    this.left = grid.rows.axis === null ? 0 : 4 + 6 * String(grid.rows.start + grid.rows.step * (grid.rows.count - 1)).length;
    [this.low, this.high] = [Infinity, -Infinity];
    for (const { texts } of panel.isDifference ? [panel] : grid.panels.filter((other) => !other.isDifference))
      for (const value of texts.map(numberOf).filter((value, cell) => Number.isFinite(value) && grid.elements[cell] >= 0))
        [this.low, this.high] = [Math.min(this.low, value), Math.max(this.high, value)];
    if (panel.isDifference) this.low = -(this.high = Math.max(-this.low, this.high, 0));
    this.colours = panel.texts.map((text) => this.colourOf(text));
  }

  colourOf(text) {
    if (text in SPECIALS) return [...SPECIALS[text], 255];
    const value = numberOf(text);
    if (this.panel.isDifference)
      return value ? [...(value < 0 ? BELOW : ABOVE), 70 + (185 * Math.abs(value)) / this.high] : [...ZERO, 45];
    const share = this.high > this.low ? (value / 2 - this.low / 2) / (this.high / 2 - this.low / 2) : 0.4;
    const place = (share || 0) * (VIRIDIS.length - 1), stop = Math.min(Math.floor(place), VIRIDIS.length - 2);
    return [...mix(VIRIDIS[stop], VIRIDIS[stop + 1], place - stop), 255];
  }

  // How it would best be drawn in a box. An operand gives up tiles, which can be paged through, to stay readable.
  fit(width, height) {
    const count = this.grid.captions.length;
    if (!this.grid.sources) return this.fitTiles(count, width, height);
    const alone = this.fitTiles(1, width, height);
    const fits = sequence(Math.min(count, MOST_OPERAND_TILES), 1).map((shown) => this.fitTiles(shown, width, height));
    return fits.findLast((fit) => fit.quality >= 0.62 * alone.quality);
  }

  fitTiles(shown, width, height) {
    const { rows, columns, captions, sources } = this.grid;
    const top = shown === 1 && columns.axis !== null ? TICKS : 0, left = shown === 1 ? this.left : 0;
    const caption = captions[0] ? CAPTION : 0, chrome = TITLE + FOOTER + top;
    const widest = Math.max(TALLEST_CELL, this.longest * CHARACTER + 7);
    const fits = sequence(shown, 1).map((across) => {
      const down = Math.ceil(shown / across);
      let w = Math.min(widest, (width - left - GAP * (across - 1)) / across / columns.count);
      let h = Math.min(TALLEST_CELL, ((height - chrome) / down - caption) / rows.count);
      const isLabelled = w >= Math.min(this.longest, 4) * 5.2 + 2 && Math.min(w, h) >= 13;
      const side = Math.max(Math.min(w, h), 0.5);
      [w, h] = isLabelled ? [w, Math.min(w, h)] : [[w, columns], [h, rows]].map(([room, axis]) => Math.max(side, Math.min(room, 12, 48 / axis.count)));
      [w, h] = [w, h].map((size) => (size >= 4 ? Math.floor(size) : size));
      const least = NARROWEST + (sources?.sliceCount > shown ? 70 : 0);
      const box = { width: Math.max(left + across * (w * columns.count + GAP) - GAP, Math.min(least, width)), height: chrome + down * (h * rows.count + caption) };
      return { heatmap: this, shown, across, w, h, top, left, isLabelled, ...box, quality: Math.sqrt(w * h) * (isLabelled ? 1.5 : 1) };
    });
    return fits.reduce((best, fit) => (fit.quality >= best.quality ? fit : best));
  }

  draw(fit = this.fitted) {
    const { grid, panel } = this, axes = [...new Set([grid.rows.name, grid.columns.name])].filter((name) => !/^(axis|$)/.test(name));
    this.fitted = fit;
    this.firstTile -= this.firstTile % fit.shown;
    this.tiles = sequence(Math.min(fit.shown, grid.captions.length - this.firstTile), this.firstTile).map((tile) => this.drawTile(tile));
    this.remark = make("small", {}, axes.join(" \u00d7 "));
    this.axesText = this.remark.textContent;
    this.element.style.cssText = `width: ${fit.width}px; height: ${fit.height}px`;
    const link = grid.sources ? { class: "link", "data-go": JSON.stringify({ tensor: grid.tensor }) } : {};
    const tiles = `grid-template-columns: repeat(${fit.across}, max-content); gap: 0 ${GAP}px; padding-left: ${fit.left}px`;
    this.element.replaceChildren(
      make("header", { title: panel.title }, make("b", link, panel.title), this.remark),
      make("div", { class: "tiles", style: tiles }, ...this.tiles.map((tile) => tile.element)),
      make("footer", {}, ...this.legend(), this.pager()),
    );
    this.paint();
  }

  drawTile(number) {
    const { w, h, top, isLabelled } = this.fitted, { rows, columns, captions, elements } = this.grid;
    const [width, height, first] = [w * columns.count, h * rows.count, number * this.tileSize];
    const place = (cell) => [((cell - first) % columns.count) * w, Math.floor((cell - first) / columns.count) * h];
    const canvas = make("canvas", { width: columns.count, height: rows.count, style: `width: ${width}px; height: ${height}px` });
    const lines = Math.min(w, h) < 7 ? [] : [...sequence(columns.count + 1).map((n) => `M${n * w} 0v${height}`), ...sequence(rows.count + 1).map((n) => `M0 ${n * h}h${width}`)];
    const blockOf = (axis, n) => Math.floor((axis.start + n * axis.step) / axis.blockSize);
    const blockStarts = (axis) => (axis.step < axis.blockSize ? sequence(axis.count - 1, 1).filter((n) => blockOf(axis, n) > blockOf(axis, n - 1)) : []);
    const blocks = [...blockStarts(columns).map((n) => `M${n * w} -3v${height + 6}`), ...blockStarts(rows).map((n) => `M-3 ${n * h}h${width + 6}`)];
    const font = w >= Math.min(this.longest, 5) * CHARACTER + 3 ? 10.5 : 8.8;
    const labels = sequence(isLabelled ? this.tileSize : 0, first).filter((cell) => elements[cell] >= 0).map((cell) => {
      const [x, y] = place(cell), text = shorten(this.panel.texts[cell], Math.floor((w - (w > 26 ? 4 : 1)) / (font * 0.57)));
      return [cell, make("text", { x: x + w / 2, y: y + h / 2 }, text)];
    });
    const corner = Math.max(Math.min(w, h, 22) * 0.45, 2.5), wrong = this.panel.wrong.filter((cell) => cell >= first && cell < first + this.tileSize);
    const [lit, chosen] = [make("path", { class: "lit" }), make("path", { class: "chosen" })];
    const overlay = make("svg", { width, height },
      make("path", { class: "lines", d: lines.join("") }),
      make("path", { class: "blocks", d: blocks.join("") }),
      make("path", { class: "wrong", d: wrong.map((cell) => `M${place(cell)}h${corner}l${-corner} ${corner}z`).join("") }),
      make("g", { class: "labels", "font-size": font }, ...labels.map(([, label]) => label)),
      this.fitted.shown === 1 && this.ticks(), lit, chosen);
    const isRoomy = captions[number].length * 5.5 < width + GAP || this.fitted.across === 1;
    const caption = captions[number] && make("div", { class: "caption" }, isRoomy ? captions[number] : captions[number].replace(/[^,]* = /g, ""));
    const element = make("div", {}, caption, make("div", { class: "tile", style: `margin-top: ${top}px` }, canvas, overlay));
    return { element, canvas, labels, lit, chosen, first, place };
  }

  ticks() {
    const { w, h } = this.fitted, { rows, columns } = this.grid;
    const along = (axis, size, room, position) => sequence(axis.axis === null ? 0 : axis.count)
      .filter((n) => n % Math.ceil(room / size) === 0)
      .map((n) => make("text", position((n + 0.5) * size), String(axis.start + n * axis.step)));
    const room = 8 + 6 * String(columns.start + columns.step * columns.count).length;
    return make("g", { class: "ticks" }, ...along(columns, w, room, (x) => ({ x, y: -6 })), ...along(rows, h, 14, (y) => ({ x: -3, y, class: "side" })));
  }

  legend() {
    const key = (colour, text) => make("span", {}, make("i", { style: `background: ${colour}` }), text);
    const css = ([r, g, b, a = 255]) => `rgba(${r}, ${g}, ${b}, ${a / 255})`;
    const stops = this.panel.isDifference ? [BELOW, [...ZERO, 45], ABOVE] : VIRIDIS;
    const ramp = make("i", { class: "ramp", style: `background: linear-gradient(90deg, ${stops.map(css)})` });
    const hasScale = this.high > this.low && !(this.fitted.isLabelled && this.grid.sources);
    return [
      hasScale && make("span", {}, shorten(String(this.low), 6), ramp, shorten(String(this.high), 6)),
      ...Object.entries(SPECIALS).map(([text, colour]) => this.panel.texts.includes(text) && key(css(colour), text)),
      this.panel.wrong.length && this.panel.isDifference && make("span", { title: "out of tolerance" }, make("i", { class: "corner" }), "wrong"),
    ];
  }

  pager() {
    const { sources } = this.grid, { length } = this.tiles;
    if (!sources || sources.sliceCount <= length) return null;
    const button = (step, label, text) => make("button", { "data-turn": step, "aria-label": `${label} slices of ${this.panel.title}` }, text);
    const first = sources.firstSlice + this.firstTile + 1, shown = length > 1 ? `${first}\u2013${first + length - 1}` : first;
    return make("nav", {}, button(-1, "Previous", "\u2039"), `${shown} of ${sources.sliceCount}`, button(1, "Next", "\u203a"));
  }

  // `lit` is a set of cells, or null for all. It turns to a slice with lit cells, if none is in view.
  light(lit, remark = "") {
    const tiles = new Set([...(lit ?? [])].map((cell) => Math.floor(cell / this.tileSize)));
    this.lit = lit;
    if (tiles.size && !sequence(this.fitted.shown, this.firstTile).some((tile) => tiles.has(tile))) {
      this.firstTile = Math.min(...tiles);
      this.draw();
    } else this.paint();
    this.remark.textContent = remark || this.axesText;
  }

  paint() {
    const { lit, grid, colours } = this, { w, h, isLabelled } = this.fitted, across = grid.columns.count;
    const strength = (cell) => (!lit || lit.has(cell) ? 1 : isLabelled ? 0.25 : 0.5);
    for (const { canvas, labels, first, place, lit: outline } of this.tiles) {
      const image = new ImageData(across, grid.rows.count), edges = [];
      for (let n = 0, cell = first; n < this.tileSize; n++, cell++) {
        if (grid.elements[cell] < 0) continue;
        image.data.set(colours[cell], 4 * n);
        image.data[4 * n + 3] *= strength(cell);
        if (!lit?.has(cell)) continue;
        const [x, y] = place(cell);
        if (n < across || !lit.has(cell - across)) edges.push(`M${x} ${y}h${w}`);
        if (n + across >= this.tileSize || !lit.has(cell + across)) edges.push(`M${x} ${y + h}h${w}`);
        if (n % across === 0 || !lit.has(cell - 1)) edges.push(`M${x} ${y}v${h}`);
        if (n % across === across - 1 || !lit.has(cell + 1)) edges.push(`M${x + w} ${y}v${h}`);
      }
      canvas.getContext("2d").putImageData(image, 0, 0);
      outline.setAttribute("d", edges.join(""));
      for (const [cell, label] of labels) {
        const [r, g, b, a] = colours[cell], isLight = 0.3 * r + 0.59 * g + 0.11 * b > 125;
        label.setAttribute("fill", a * strength(cell) < 190 ? "currentColor" : isLight ? "#111" : "#fff");
      }
    }
    this.element.dataset.lit = lit ? lit.size : "";
  }

  mark(cells) {
    const { w, h } = this.fitted;
    for (const { first, place, chosen } of this.tiles) {
      const here = cells.filter((cell) => cell !== null && cell >= first && cell < first + this.tileSize);
      chosen.setAttribute("d", here.map((cell) => `M${place(cell)}h${w}v${h}h${-w}z`).join(""));
    }
  }

  cellAt({ target, clientX, clientY }) {
    const tile = this.tiles.find(({ canvas }) => canvas === target);
    if (!tile) return null;
    const box = target.getBoundingClientRect(), { rows, columns, elements } = this.grid;
    const along = (offset, size, { count }) => Math.min(Math.max(Math.floor(offset / size), 0), count - 1);
    const cell = tile.first + along(clientY - box.y, this.fitted.h, rows) * columns.count + along(clientX - box.x, this.fitted.w, columns);
    return elements[cell] < 0 ? null : cell;
  }

  describe(cell) {
    const note = this.panel.notes[cell];
    return `[${indexOf(this.grid, cell).join(", ")}] = ${this.panel.texts[cell]}${note ? ` (${note})` : ""}`;
  }
}
