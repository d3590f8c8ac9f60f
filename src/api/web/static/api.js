// Requests to the daemon, and the one place where a page says what went wrong.

export const $ = (selector, within = document) => within.querySelector(selector);

export async function call(method, path, body) {
  const headers = { "x-turnlog-csrf": document.body.dataset.csrf, "content-type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The daemon did not answer. Check that it is running, then try again.");
  });
  if (response.status === 401) location.assign(`/login?next=${encodeURIComponent(location.pathname)}`);
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `The daemon answered HTTP ${response.status}.` }));
  if (refusal.code === "csrf_failed") {
    // Another tab has signed in again.
    const { csrfToken } = await (await call("GET", "/api/session")).json();
    if (csrfToken !== document.body.dataset.csrf) {
      document.body.dataset.csrf = csrfToken;
      return call(method, path, body);
    }
  }
  throw Object.assign(new Error(refusal.error), { code: refusal.code, status: response.status });
}

export function notify(text = "") {
  $("#notice").textContent = text;
}

// Go to a page, or load this one again, and say something there.
export function go(url, text = "") {
  sessionStorage.setItem("notice", text);
  if (url) location.assign(url);
  else location.reload();
}

// The daemon's own HTML, in which all text is escaped.
export async function fetchHtml(path) {
  const parsed = new DOMParser().parseFromString(await (await call("GET", path)).text(), "text/html");
  localTimes(parsed);
  return parsed;
}

export function localTimes(root) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of root.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
}

// crypto.randomUUID is missing where the page comes over plain HTTP from another machine.
export function uuid() {
  const digits = [...crypto.getRandomValues(new Uint8Array(30))].map((byte) => (byte % 16).toString(16));
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => digits.pop());
}
