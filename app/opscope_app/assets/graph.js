// Pans and zooms the graph by editing its viewBox.
const LARGEST_SCALE = 1.1;
const SMALLEST_FIRST_SCALE = 0.55;

export default function ({ data, parentElement }) {
  const canvas = parentElement.querySelector(".canvas");
  if (canvas.markup === data.svg) return;
  const keptView = canvas.identity === data.identity && canvas.isMoved ? canvas.view : null;
  Object.assign(canvas, { markup: data.svg, identity: data.identity, isMoved: Boolean(keptView) });
  canvas.querySelector(".drawing").innerHTML = data.svg;

  const svg = canvas.querySelector("svg");
  const [left, top, width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
  const look = (x, y, scale) => {
    canvas.view = [x, y, scale];
    const [w, h] = [canvas.clientWidth / scale, canvas.clientHeight / scale];
    svg.setAttribute("viewBox", `${x - w / 2} ${y - h / 2} ${w} ${h}`);
  };
  const fittingScale = () => Math.min(canvas.clientWidth / width, canvas.clientHeight / height, LARGEST_SCALE);
  const fit = () => look(left + width / 2, top + height / 2, fittingScale());
  const start = () => {
    const first = svg.querySelector(".operator.faulty") ?? svg.querySelector(".faulty") ?? svg.querySelector(".operator");
    if (fittingScale() >= SMALLEST_FIRST_SCALE || !first) return fit();
    const { e, f } = first.transform.baseVal[0].matrix;
    const box = first.getBBox();
    look(e + box.width / 2, f + box.height / 2, 0.7);
  };
  const zoom = (factor, dx = 0, dy = 0) => {
    const [x, y, scale] = canvas.view;
    const next = Math.min(Math.max(scale / factor, fittingScale() / 2), 4);
    canvas.isMoved = true;
    look(x + dx / scale - dx / next, y + dy / scale - dy / next, next);
  };

  canvas.resizing?.disconnect();
  canvas.resizing = new ResizeObserver(() => canvas.clientWidth && (canvas.isMoved ? look(...canvas.view) : start()));
  canvas.resizing.observe(canvas);

  svg.onwheel = (event) => {
    event.preventDefault();
    const box = svg.getBoundingClientRect();
    zoom(Math.exp(event.deltaY / 600), event.x - box.x - box.width / 2, event.y - box.y - box.height / 2);
  };
  let dragged = 0;
  svg.onpointerdown = () => (dragged = 0);
  svg.onpointermove = (event) => {
    if (event.buttons !== 1 || (dragged += Math.hypot(event.movementX, event.movementY)) < 4) return;
    const [x, y, scale] = canvas.view;
    svg.setPointerCapture(event.pointerId); // which also keeps the drag from ending as a click on a node
    canvas.isMoved = true;
    look(x - event.movementX / scale, y - event.movementY / scale, scale);
  };
  canvas.querySelector(".zoom").onclick = ({ target }) => {
    if (target.dataset.zoom) zoom(Number(target.dataset.zoom) || 1);
    if (target.dataset.zoom === "fit") fit();
  };
}
