// Follows the event log. An element with data-live="result approval" is fetched again after such an event.

import { call, fetchHtml } from "./api.js";

export const events = new EventTarget();

let position = document.body.dataset.position;
let source;
let refreshing = false;
const kinds = new Set();

function listen() {
  // A browser has only six connections for a site, so a hidden tab gives its own back.
  source?.close();
  if (document.hidden) return;
  source = new EventSource(`/api/events/stream?after=${position}`);
  // The browser reconnects by itself unless it was refused. Then this request leads to the sign-in page.
  source.onerror = ({ target }) => target.readyState === EventSource.CLOSED && call("GET", "/api/session").catch(() => {});
  source.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    position = event.position;
    events.dispatchEvent(new CustomEvent(event.type, { detail: event.data }));
    kinds.add(event.type.split(".")[0]);
    if (!refreshing) refreshAll();
  };
}

async function refreshAll() {
  refreshing = true;
  while (kinds.size) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    const stale = [...document.querySelectorAll("[data-live]")].filter((element) =>
      element.dataset.live.split(" ").some((kind) => kinds.has(kind)),
    );
    kinds.clear();
    await refresh(stale).catch(() => {}); // the next event tries again
  }
  refreshing = false;
}

export async function refresh(elements) {
  const pages = new Map();
  for (const element of elements) {
    const url = element.dataset.src ?? location.pathname + location.search;
    if (!pages.has(url)) pages.set(url, await fetchHtml(url));
    const fresh = pages.get(url).getElementById(element.id);
    if (!fresh || fresh.dataset.about !== element.dataset.about) continue; // the selection has moved on
    if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.cloneNode(true).childNodes);
  }
}

document.addEventListener("visibilitychange", listen);
listen();
