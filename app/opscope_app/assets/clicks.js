// Reports clicks on [data-go] elements and on heatmap cells. Streamlit itself passes on neither.
export default function ({ setTriggerValue }) {
  const go = (changes) => setTriggerValue("go", changes);
  const listening = new AbortController();
  const on = (type, handler) => document.addEventListener(type, handler, { signal: listening.signal });

  const follow = (event) => {
    const link = event.target.closest?.("[data-go]");
    if (link) go(JSON.parse(link.dataset.go));
  };
  on("click", follow);
  on("keydown", (event) => event.key === "Enter" && follow(event));

  on("pointerover", (event) => {
    const plot = event.target.closest?.(".js-plotly-plot");
    if (!plot?.on) return;
    if (plot.reportCell) plot.removeListener("plotly_click", plot.reportCell);
    plot.reportCell = ({ points: [point] }) => {
      const index = /^\[([\d, ]*)\]/.exec(point.hovertext ?? "");
      if (index) go({ tensor: point.data.meta.tensor, cell: index[1].replaceAll(" ", "") });
    };
    plot.on("plotly_click", plot.reportCell);
  });
  return () => listening.abort();
}
