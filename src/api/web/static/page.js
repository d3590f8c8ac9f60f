// What every signed-in page does.

import { $, fetchHtml, localTimes, notify } from "./api.js";
import "./forms.js";
import "./live.js";
import "./new.js";

localTimes(document);
notify(sessionStorage.getItem("notice") ?? "");
sessionStorage.removeItem("notice");

document.addEventListener("click", async ({ target }) => {
  if (target.id === "notice") notify();
  if (!target.matches(".earlier")) return;
  const first = $("#messages .message");
  const anchor = $("#messages .message:not([hidden])") ?? first;
  target.disabled = true;
  try {
    const url = `${target.closest("[data-thread]").dataset.thread}?before=${encodeURIComponent(first.dataset.id)}`;
    target.replaceWith(...$("#messages", await fetchHtml(url)).children);
    anchor.scrollIntoView({ block: "center" });
  } catch (error) {
    target.disabled = false;
    notify(error.message);
  }
});
