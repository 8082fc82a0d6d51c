// Asks for news of a run, but never while the visitor is doing something. A request carries the URL as it then is,
// so one that overtook the answer to a click would undo that click.
const INTERVAL = 800; // milliseconds

export default function ({ parentElement, setTriggerValue }) {
  parentElement.stopTicking?.();
  const listening = new AbortController();
  const on = (type, handler) => document.addEventListener(type, handler, { capture: true, signal: listening.signal });
  let [touched, pressed] = [0, null];
  for (const type of ["pointerdown", "pointerup", "keydown", "wheel"]) on(type, () => (touched = performance.now()));

  // A link that is drawn anew between press and release gets no click.
  on("pointerdown", ({ target }) => (pressed = target.closest?.("[data-go]")));
  on("pointerup", () => {
    if (pressed?.isConnected !== false) return;
    document.dispatchEvent(new CustomEvent("opscope-go", { detail: JSON.parse(pressed.dataset.go) }));
  });

  const timer = setInterval(() => {
    const isBusy = document.querySelector('[data-test-script-state]:not([data-test-script-state="notRunning"])');
    if (isBusy) touched = Math.max(touched, performance.now() - INTERVAL / 2);
    else if (performance.now() - touched > INTERVAL) setTriggerValue("tick", Date.now());
  }, INTERVAL);
  return (parentElement.stopTicking = () => (clearInterval(timer), listening.abort()));
}
