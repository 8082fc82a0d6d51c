// Reports clicks on [data-go] elements, which Streamlit does not pass on, and the links that scripts follow.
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

  on("opscope-go", (event) => go(event.detail));
  return () => listening.abort();
}
