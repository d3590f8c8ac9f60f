// A click decides only what the person was looking at, however the page changes under the pointer.

export const SETTLE_MS = 800; // long enough to notice that a button is not the one that was there
const places = new WeakMap();
const timers = new WeakMap();
let changed = false;

function pause(button) {
  button.ariaDisabled = "true";
  clearTimeout(timers.get(button));
  timers.set(button, setTimeout(() => (button.ariaDisabled = null), SETTLE_MS));
}

// What the person's own scrolling moves stays ready.
function survey() {
  for (const button of document.querySelectorAll("[data-live] [data-api] button")) {
    const [was, now] = [places.get(button), button.getBoundingClientRect()];
    if (changed && (!was || Math.hypot(now.x - was.x, now.y - was.y) > 2)) pause(button);
    places.set(button, now);
  }
  changed = false;
}

// An element's markup, without what the person has done to it.
function asServed(element) {
  const copy = element.cloneNode(true);
  for (const state of ["open", "aria-disabled", "aria-busy"]) {
    for (const one of [copy, ...copy.querySelectorAll(`[${state}]`)]) one.removeAttribute(state);
  }
  return copy.outerHTML;
}

// Give an element new children. Those that are the same stay, with their focus and whatever was typed in them.
export function redraw(element, fresh) {
  const old = Map.groupBy(element.children, asServed);
  const kept = (node) => node instanceof Element && old.get(asServed(node))?.shift();
  const wanted = [...fresh.childNodes].map((node) => kept(node) || node.cloneNode(true));
  for (const node of [...element.childNodes]) if (!wanted.includes(node)) node.remove();
  for (const [index, node] of wanted.entries()) {
    if (element.childNodes[index] !== node) element.insertBefore(node, element.childNodes[index] ?? null);
  }
}

// The second half of a double click may meet another button. A key press has no `detail`, and follows the focus.
function guard(event) {
  const button = event.target.closest("button");
  if (!button || !(event.detail > 1 || (event.detail && button.ariaDisabled))) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

new MutationObserver(() => {
  if (!changed) requestAnimationFrame(survey);
  changed = true;
}).observe(document.body, { childList: true, subtree: true });
for (const type of ["load", "scroll", "resize", "toggle"]) addEventListener(type, survey, true);
addEventListener("click", guard, true);
survey();
