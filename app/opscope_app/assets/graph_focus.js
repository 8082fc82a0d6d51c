// Tells the graph what is selected, apart from its drawing so that this is not sent again. Either may come first.
export default function ({ data }) {
  window.graphFocus = data.node;
  requestAnimationFrame(() => document.querySelector(".st-key-graph .canvas")?.view?.follow(data.node));
}
