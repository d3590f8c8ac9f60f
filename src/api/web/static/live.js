// Follows the event log. An element with data-live="result approval" is fetched again after such an event.

import { fetchHtml } from "./api.js";
import { join, lines, patiently, rest } from "./connection.js";
import { redraw } from "./steady.js";

export const events = new EventTarget();

let position = document.body.dataset.position;
let listening;
let refreshing = false;
const kinds = new Set();

async function listen() {
  // A browser has only six connections for a site, so a hidden tab gives its own back.
  listening?.abort();
  if (document.hidden) return;
  const { signal } = (listening = new AbortController());
  for (; !signal.aborted; await rest()) {
    const response = await join(`/api/events/stream?after=${position}`, ({ status }) => status === 401).catch(() => {});
    if (!response) return; // signed out, and on the way to the sign-in page
    for await (const bunch of lines(response, signal)) {
      for (const line of bunch) if (line.startsWith("data: ")) announce(JSON.parse(line.slice("data: ".length)));
    }
  }
}

function announce(event) {
  position = event.position;
  events.dispatchEvent(new CustomEvent(event.type, { detail: event.data }));
  kinds.add(event.type.split(".")[0]);
  if (!refreshing) refreshAll();
}

async function refreshAll() {
  refreshing = true;
  while (kinds.size) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    const stale = [...document.querySelectorAll("[data-live]")].filter((element) =>
      element.dataset.live.split(" ").some((kind) => kinds.has(kind)),
    );
    kinds.clear();
    await refresh(stale).catch(() => {}); // what the page shows is gone
  }
  refreshing = false;
}

export async function refresh(elements) {
  const pages = new Map();
  for (const element of elements) {
    const url = element.dataset.src ?? location.pathname + location.search;
    if (!pages.has(url)) pages.set(url, await patiently(() => fetchHtml(url)));
    const fresh = pages.get(url).getElementById(element.id);
    if (!fresh || fresh.dataset.about !== element.dataset.about) continue; // the selection has moved on
    if (!fresh.isEqualNode(element)) redraw(element, fresh);
  }
}

document.addEventListener("visibilitychange", listen);
listen();
