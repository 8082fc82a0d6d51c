// A result beside its operands. Pointing at a cell lights its sources, and the keys and Play walk the selection.
const ROOM_BELOW = 190, HEIGHTS = [215, 520]; // pixels
const [PLAY_STEP, KEY_REST] = [450, 120]; // milliseconds
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const go = (changes) => document.dispatchEvent(new CustomEvent("opscope-go", { detail: changes }));

class Stage {
  constructor(element) {
    Object.assign(this, { element, selected: null, pointed: null, unanswered: [] });
    this.tip = make("div", { class: "tip", hidden: "" });
    this.play = make("button", { "aria-label": "Play", title: "Walk through the result. The arrow keys do too." }, "\u25b6");
    this.link = make("div", { class: "walk" }, make("span", {}, "\u2192"), this.play);
    this.play.onclick = () => (this.timer ? this.pause() : this.start());
    element.tabIndex = 0;
    element.onpointermove = (event) => this.point(event);
    element.onpointerleave = (event) => this.point(event);
    element.onclick = (event) => this.click(event);
    const listening = new AbortController(), resizing = new ResizeObserver(() => this.layOut());
    const ifPresent = (act) => (event) => (element.isConnected ? act(event) : (listening.abort(), resizing.disconnect()));
    document.addEventListener("keydown", ifPresent((event) => this.press(event)), { signal: listening.signal });
    addEventListener("resize", ifPresent(() => this.layOut()), { signal: listening.signal });
    resizing.observe(element);
    resizing.observe(element.closest("[data-testid=stMainBlockContainer]") ?? element); // what stands above may change
  }

  update(data, report) {
    Object.assign(this, { data, report });
    if (data.scene !== this.encoded) {
      const before = this.scene?.result.tensor;
      Object.assign(this, { encoded: data.scene, scene: JSON.parse(data.scene), size: null, pointed: null, unanswered: [] });
      const { result, operands } = this.scene;
      if (result.tensor !== before) this.stop();
      this.results = result.panels.map((panel) => new Heatmap(result, panel));
      this.operands = operands.map((grid) => new Heatmap(grid, grid.panels[0]));
      const [place, slice] = this.askedFor ?? [], turned = this.operands[place];
      if (turned?.grid.captions[slice - turned.grid.sources.firstSlice]) turned.firstTile = slice - turned.grid.sources.firstSlice;
      this.selected = this.served = this.askedFor = undefined;
    }
    // The answer to an earlier key must not undo a later one.
    const answered = this.unanswered.indexOf(data.selected);
    if (answered >= 0) this.unanswered.splice(0, answered + 1);
    else if (data.selected !== this.served) this.selected = data.selected ?? null;
    this.served = data.selected;
    this.layOut();
    this.light();
  }

  layOut() {
    const { element } = this, width = element.clientWidth;
    const top = element.getBoundingClientRect().top + (element.closest("[data-testid=stMain]")?.scrollTop ?? 0);
    const room = innerHeight - top - (this.operands.length ? ROOM_BELOW : ROOM_BELOW / 2);
    const height = this.data.height ?? Math.min(Math.max(room, HEIGHTS[0]), HEIGHTS[1]);
    if (!width || (this.size?.width === width && Math.abs(this.size.height - height) < 12)) return;
    this.size = { width, height };
    element.replaceChildren(arrange(this.operands, this.link, this.results, width, height), this.tip);
    this.light();
  }

  sourcesOf({ sources }, cell) {
    const [count, ...steps] = sources.patterns[sources.patternOf[cell]] ?? [];
    return count === undefined ? null : { count, cells: new Set(steps.map((step) => sources.bases[cell] + step)) };
  }

  // An operand's cell lights the results that it goes into.
  light() {
    if (!this.size) return;
    const { heatmap, cell } = this.pointed ?? {}, isOperand = Boolean(heatmap?.grid.sources);
    const focus = heatmap && !isOperand ? cell : this.selected;
    for (const operand of this.operands) {
      const found = focus === null ? null : this.sourcesOf(operand.grid, focus);
      if (operand !== heatmap) operand.light(found?.cells ?? null, found && `${found.count.toLocaleString("en")} source${found.count === 1 ? "" : "s"}`);
      operand.mark(operand === heatmap ? [cell] : []);
    }
    const users = isOperand ? this.usersOf(heatmap.grid.sources, cell) : null;
    for (const result of this.results) {
      if (users || result.lit) result.light(users);
      result.mark([this.selected, focus]);
    }
  }

  usersOf({ patterns, patternOf, bases }, source) {
    const sets = patterns.map((pattern) => new Set(pattern.slice(1)));
    return new Set(sequence(bases.length).filter((cell) => sets[patternOf[cell]]?.has(source - bases[cell])));
  }

  point(event) {
    const heatmap = event.target.closest(".heatmap")?.heatmap, cell = heatmap?.cellAt(event) ?? null;
    this.tip.hidden = cell === null;
    if (cell !== null) {
      const box = this.element.getBoundingClientRect(), x = event.clientX - box.x;
      this.tip.textContent = heatmap.describe(cell);
      this.tip.style.cssText = `top: ${event.clientY - box.y + 18}px; left: ${Math.max(Math.min(x + 12, box.width - this.tip.offsetWidth), 0)}px`;
    }
    if (cell === (this.pointed?.cell ?? null) && (cell === null || heatmap === this.pointed.heatmap)) return;
    this.pointed = cell === null ? null : { heatmap, cell };
    this.light();
  }

  click(event) {
    const heatmap = event.target.closest(".heatmap")?.heatmap, cell = heatmap?.cellAt(event) ?? null;
    if (event.target.dataset.turn) this.turn(heatmap, Number(event.target.dataset.turn));
    else if (cell !== null && heatmap.grid.sources) go({ tensor: heatmap.grid.tensor, cell: indexOf(heatmap.grid, cell).join() });
    else if (cell !== null && this.report) {
      this.stop();
      this.select(cell);
      this.send("choose");
    }
  }

  // Slices that the browser does not have yet are asked for.
  turn(heatmap, step) {
    const { sources, captions } = heatmap.grid, next = heatmap.firstTile + step * heatmap.fitted.shown;
    if (next >= 0 && next < captions.length) return (heatmap.firstTile = next), heatmap.draw();
    const slice = (sources.firstSlice + (step < 0 ? -1 : captions.length) + sources.sliceCount) % sources.sliceCount;
    if (captions.length < sources.sliceCount) {
      this.askedFor = [this.operands.indexOf(heatmap), slice];
      return go({ slices: this.askedFor.join() });
    }
    heatmap.firstTile = slice;
    heatmap.draw();
  }

  select(cell) {
    Object.assign(this, { selected: cell, pointed: null });
    this.tip.hidden = true;
    this.light();
  }

  // "choose" puts the cell in the URL, and "walk" only asks for its arithmetic.
  send(kind) {
    const { result, operands, isWhole } = this.scene, cell = indexOf(result, this.selected).join();
    const isTraced = operands.every(({ sources }) => sources.patternOf[this.selected] >= 0);
    if (kind === "choose" && this.selected !== this.served) this.unanswered.push(this.selected);
    if (this.data.isSettled && isTraced && (isWhole || kind === "walk")) this.report(kind, cell);
    else go({ tensor: result.tensor, cell });
  }

  press(event) {
    const move = MOVES[event.key], isMine = this.element.contains(event.target);
    const isFree = !event.target.closest("input, textarea, [role], button") && (move?.[1] || this.element.matches(":hover"));
    if (!move || !this.report || event.altKey || event.metaKey || !(isMine || isFree)) return;
    event.preventDefault();
    this.stop();
    const { rows, columns, elements, shape, tensor } = this.scene.result, from = this.selected ?? 0;
    const [down, across] = move, next = from + down * columns.count + across;
    const place = down ? Math.floor(from / columns.count) % rows.count : from % columns.count, axis = down ? rows : columns;
    const index = indexOf(this.scene.result, from), isAtEdge = place + down + across < 0 || place + down + across >= axis.count;
    index[axis.axis] += (down + across) * axis.step;
    if (isAtEdge && !this.scene.isWhole && index[axis.axis] >= 0 && index[axis.axis] < shape[axis.axis]) return go({ tensor, cell: index.join() });
    if (!(elements[next] >= 0)) return;
    this.select(next);
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.send("choose"), KEY_REST);
  }

  start() {
    const last = () => this.scene.result.elements.findLastIndex((element) => element >= 0);
    const step = () => {
      if (!this.element.isConnected) return this.stop();
      if (this.selected === last()) return this.pause();
      this.select(this.scene.result.elements.findIndex((element, cell) => element >= 0 && cell > (this.selected ?? -1)));
      this.send("walk");
    };
    if (this.selected === last()) this.selected = null;
    this.timer = setInterval(step, PLAY_STEP);
    Object.assign(this.play, { textContent: "\u275a\u275a", ariaLabel: "Pause" });
    step();
  }

  pause() {
    this.stop();
    this.send("choose");
  }

  stop() {
    this.timer = clearInterval(this.timer);
    Object.assign(this.play, { textContent: "\u25b6", ariaLabel: "Play" });
  }
}

export default function showStage({ data, parentElement, setTriggerValue }) {
  const element = parentElement.querySelector(".stage");
  (element.stage ??= new Stage(element)).update(data, setTriggerValue);
}
