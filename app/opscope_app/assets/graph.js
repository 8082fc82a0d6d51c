// Pans, zooms and searches a graph in the frame that figures/graph.py makes. The view is the SVG's viewBox.
// A drawing that would fit only below `cramped` is shown in part, and below `mapped` it gets an overview.
const SCALES = { mapped: 0.4, cramped: 0.6, legible: 0.7, first: 0.85, fitted: 1.1, largest: 4 };
const ZOOM_STEP = 4 / 3;
const MARGIN = 36; // pixels, which the controls take
const FIRST_IN_VIEW = [".operator.faulty", ".faulty", ".main", "g"];

// The hint of a tensor starts with its whole name, which a row may cut short or replace.
function namesOf(node) {
  const hint = node.matches(".operator") ? "" : node.querySelector("title")?.textContent.split("\n")[0];
  const shown = (node.querySelector("tspan") ?? node.querySelector("text")).textContent;
  return [node.dataset.address, shown, hint].map((name) => name?.toLowerCase() ?? "");
}

class GraphView {
  constructor(frame) {
    const [field, count, overview] = [".find input", ".find small", ".overview"].map((part) => frame.querySelector(part));
    Object.assign(this, { frame, field, count, overview, hits: [] });
    const actions = {
      in: () => this.zoom(ZOOM_STEP),
      out: () => this.zoom(1 / ZOOM_STEP),
      fit: () => ((this.isMoved = true), this.fit()),
      whole: () => this.setWhole(!this.isWhole),
    };
    frame.querySelector(".zoom").addEventListener("click", ({ target }) => actions[target.dataset.action]?.());
    frame.tabIndex = -1;
    frame.addEventListener("keydown", ({ key }) => key === "Escape" && this.setWhole(false));
    field.oninput = () => this.find();
    field.addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && this.showHit(this.hit + (shiftKey ? -1 : 1)));
    overview.onpointerdown = overview.onpointermove = (event) => this.travel(event);
    new ResizeObserver(() => this.refresh()).observe(frame);
  }

  get isWhole() {
    return this.frame.classList.contains("whole");
  }

  // Takes up the SVG that is now in the frame.
  load({ keepsView = false } = {}) {
    const svg = (this.svg = this.frame.querySelector("svg"));
    const [x, y, width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
    Object.assign(this, { bounds: { x, y, width, height }, isMoved: keepsView && this.isMoved, hits: [], plan: null });
    this.frame.classList.toggle("wide", width > height);
    this.field.value = this.count.textContent = "";
    svg.onwheel = (event) => {
      if (this.frame.closest(".in-document") && !this.isWhole && !event.ctrlKey) return; // the wheel scrolls that
      event.preventDefault();
      const box = svg.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 600), event.x - box.x - box.width / 2, event.y - box.y - box.height / 2);
    };
    let dragged = 0;
    svg.onpointerdown = () => (dragged = 0);
    svg.onpointermove = (event) => {
      if (event.buttons !== 1 || (dragged += Math.hypot(event.movementX, event.movementY)) < 4) return;
      svg.setPointerCapture(event.pointerId); // which also keeps the drag from ending as a click on a node
      this.isMoved = true;
      this.look(this.x - event.movementX / this.scale, this.y - event.movementY / this.scale);
    };
    // What is selected is shown beside the graph, so the graph makes room for it.
    svg.onclick = ({ target }) => {
      if (target.closest("[data-node]") && !this.frame.closest(".in-document")) this.setWhole(false);
    };
    this.refresh();
  }

  refresh() {
    if (!this.svg || !this.frame.clientWidth) return;
    const [isLarge, isMapped] = [this.fittingScale() < SCALES.cramped, this.fittingScale() < SCALES.mapped];
    this.frame.classList.toggle("large", isLarge);
    this.frame.classList.toggle("mapped", isMapped);
    if (this.isMoved) return this.look();
    const first = this.node(this.focus) ?? FIRST_IN_VIEW.map((kind) => this.svg.querySelector(kind)).find(Boolean);
    if (isLarge && first) this.centre(first, isMapped ? SCALES.first : SCALES.legible);
    else this.fit();
  }

  // Brings a node into view, unless it is there.
  follow(id) {
    const node = id !== this.focus && this.node(id);
    Object.assign(this, { focus: id, plan: null });
    if (!this.scale) return;
    if (node && !this.isInView(node)) this.centre(node);
    else this.look();
    if (node) this.isMoved ||= this.frame.classList.contains("large");
  }

  setWhole(isWhole) {
    if (isWhole === this.isWhole) return;
    this.isMoved &&= this.frame.classList.contains("large") && this.scale >= SCALES.legible;
    this.frame.classList.toggle("whole", isWhole);
    if (isWhole) this.field.focus();
  }

  node(id) {
    return id ? this.svg?.querySelector(`[data-node="${id}"]`) : null;
  }

  boxOf(node) {
    const [{ e, f }, rect] = [node.transform.baseVal[0].matrix, node.querySelector("rect")];
    return { x: e, y: f, width: rect.width.baseVal.value, height: rect.height.baseVal.value };
  }

  isInView(node) {
    const [box, view] = [this.boxOf(node), this.svg.viewBox.baseVal];
    const holds = (start, size) => box[start] + box[size] / 2 > view[start] && box[start] + box[size] / 2 < view[start] + view[size];
    return holds("x", "width") && holds("y", "height");
  }

  fittingScale() {
    return Math.min(this.frame.clientWidth / this.bounds.width, this.frame.clientHeight / this.bounds.height, SCALES.fitted);
  }

  look(x = this.x, y = this.y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    const [width, height] = [this.frame.clientWidth / scale, this.frame.clientHeight / scale];
    this.svg.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
    if (this.overview.clientWidth) this.drawOverview();
  }

  fit() {
    const { x, y, width, height } = this.bounds;
    this.look(x + width / 2, y + height / 2, this.fittingScale());
  }

  // As nearly as can be done without showing much beyond the drawing's edges.
  centre(node, scale = Math.max(this.scale, SCALES.legible)) {
    const box = this.boxOf(node);
    const along = (start, size, pixels) => {
      const slack = Math.max(this.bounds[size] - (pixels - 2 * MARGIN) / scale, 0) / 2;
      const middle = this.bounds[start] + this.bounds[size] / 2;
      return Math.min(Math.max(box[start] + box[size] / 2, middle - slack), middle + slack);
    };
    this.look(along("x", "width", this.frame.clientWidth), along("y", "height", this.frame.clientHeight), scale);
  }

  zoom(factor, dx = 0, dy = 0) {
    const next = Math.min(Math.max(this.scale * factor, this.fittingScale() / 2), SCALES.largest);
    this.isMoved = true;
    this.look(this.x + dx / this.scale - dx / next, this.y + dy / this.scale - dy / next, next);
  }

  // Matches go from top to bottom, after any whose name is just what was typed.
  find() {
    const text = this.field.value.trim().toLowerCase();
    for (const node of this.hits) node.classList.remove("hit", "current");
    this.hits = [...this.svg.querySelectorAll("[data-node]")].filter((node) => text && namesOf(node).some((name) => name.includes(text)));
    this.hits.sort((a, b) => namesOf(b).includes(text) - namesOf(a).includes(text) || this.boxOf(a).y - this.boxOf(b).y);
    for (const node of this.hits) node.classList.add("hit");
    this.plan = null;
    this.count.textContent = text ? "no match" : "";
    if (this.hits.length) this.showHit(0);
    else this.look();
  }

  showHit(number) {
    if (!this.hits.length) return;
    this.hit = (number + this.hits.length) % this.hits.length;
    this.hits.forEach((node, at) => node.classList.toggle("current", at === this.hit));
    this.count.textContent = `${this.hit + 1} of ${this.hits.length}`;
    this.isMoved = true;
    this.centre(this.hits[this.hit]);
  }

  // The map is stretched to fill its strip, as a network is a hundred times as long as it is wide.
  drawOverview() {
    const { overview, bounds } = this;
    [overview.width, overview.height] = [overview.clientWidth * devicePixelRatio, overview.clientHeight * devicePixelRatio];
    const [pen, sx, sy] = [overview.getContext("2d"), overview.width / bounds.width, overview.height / bounds.height];
    const place = ({ x, y, width, height }, least) =>
      [(x - bounds.x) * sx, (y - bounds.y) * sy, Math.max(width * sx, least), Math.max(height * sy, least)];
    this.plan ??= [...this.svg.querySelectorAll("[data-node]:not(.folded), .hit")].map((node) => {
      const { stroke, strokeWidth } = getComputedStyle(node.querySelector("rect"));
      return { box: this.boxOf(node), stroke, isMarked: parseFloat(strokeWidth) > 2 };
    }).sort((a, b) => a.isMarked - b.isMarked);
    for (const { box, stroke, isMarked } of this.plan) {
      Object.assign(pen, { fillStyle: stroke, globalAlpha: isMarked ? 1 : 0.5 });
      pen.fillRect(...place(box, (isMarked ? 3 : 1) * devicePixelRatio));
    }
    Object.assign(pen, { strokeStyle: getComputedStyle(overview).color, globalAlpha: 1, lineWidth: 1.5 * devicePixelRatio });
    pen.strokeRect(...place(this.svg.viewBox.baseVal, 4));
  }

  travel({ buttons, offsetX, offsetY, pointerId }) {
    if (buttons !== 1) return;
    const { overview, bounds } = this;
    overview.setPointerCapture(pointerId);
    this.isMoved = true;
    const y = bounds.y + (bounds.height * offsetY) / overview.clientHeight;
    this.look(bounds.x + (bounds.width * offsetX) / overview.clientWidth, y, Math.max(this.scale, SCALES.legible));
  }
}

export default function ({ data, parentElement }) {
  const frame = parentElement.querySelector(".canvas");
  const view = (frame.view ??= new GraphView(frame));
  if (view.markup === data.svg) return;
  const keepsView = view.identity === data.identity;
  Object.assign(view, { markup: data.svg, identity: data.identity, focus: window.graphFocus });
  frame.querySelector(".drawing").innerHTML = data.svg;
  view.load({ keepsView });
}
