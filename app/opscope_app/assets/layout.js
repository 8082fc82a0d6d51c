// Arranges a scene's heatmaps in whichever rows and columns let their cells be drawn largest.
const SPACING = { width: 16, height: 4 };
const LINK = { width: 34, height: 30 }; // the arrow between the operands and the result

const row = (...parts) => ({ along: "width", parts });
const column = (...parts) => ({ along: "height", parts });

// The parts that need least go first, and leave what they do not use to the others.
function fitInto(node, width, height) {
  if (node instanceof Heatmap) return node.fit(width, height);
  if (!node.parts) return { element: node, ...LINK };
  const { along, parts } = node, other = along === "width" ? "height" : "width";
  const within = (part, room) => (along === "width" ? fitInto(part, room, height) : fitInto(part, width, room));
  const whole = { width, height }[along], spacing = SPACING[along] * (parts.length - 1);
  const fits = parts.map((part) => within(part, whole));
  const weights = parts.map((part) => part.weight ?? 1), need = (n) => fits[n][along] / weights[n];
  let [room, weightLeft] = [whole - spacing, weights.reduce((sum, weight) => sum + weight)];
  for (const n of sequence(parts.length).sort((a, b) => need(a) - need(b))) {
    const share = node.isEven ? (whole - spacing) / parts.length : (room * weights[n]) / weightLeft;
    if (fits[n][along] > share) fits[n] = within(parts[n], share);
    [room, weightLeft] = [room - fits[n][along], weightLeft - weights[n]];
  }
  return { along, fits, [along]: whole - room, [other]: Math.max(...fits.map((fit) => fit[other])) };
}

const scoreOf = (fit) => (fit.fits ? fit.fits.reduce((sum, part) => sum + scoreOf(part), 0) : Math.log(fit.quality ?? 1));

function build(fit) {
  if (fit.heatmap) fit.heatmap.draw(fit);
  if (!fit.fits) return fit.heatmap?.element ?? fit.element;
  return make("div", { class: fit.along === "width" ? "row" : "column", style: `gap: ${SPACING[fit.along]}px` }, ...fit.fits.map(build));
}

// The earlier layouts are the plainer ones, and a later one must be clearly better.
function arrange(operands, link, results, width, height) {
  const [first, ...rest] = operands;
  if (first) first.weight = 1.3;
  const beside = { ...row(...results), isEven: true, weight: 1.25 * results.length }, stacked = { ...column(...results), isEven: true, weight: 1.25 };
  const sides = [operands, ...(rest.length > 1 ? [[first, column(...rest)]] : []), ...(rest.length ? [[column(...operands)]] : [])];
  if (rest.length > 2) sides.push([column(...operands.slice(0, 2)), column(...operands.slice(2))]);
  const layouts = first
    ? [...sides.flatMap((side) => [row(...side, link, beside), row(...side, link, stacked)]), column(row(...operands, link), beside)]
    : [beside, stacked];
  const fits = layouts.map((layout) => fitInto(layout, width, height));
  const merit = (fit) => scoreOf(fit) - (Math.max(fit.height - height, 0) + Math.max(fit.width - width, 0)) / 10;
  return build(fits.reduce((best, fit) => (merit(fit) > merit(best) + 0.15 ? fit : best)));
}
