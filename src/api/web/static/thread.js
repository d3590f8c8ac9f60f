// The buttons among a conversation's messages that work wherever it is shown.

import { $, call, fetchHtml, go, notify, uuid } from "./api.js";

async function showEarlier(button, { thread }) {
  const first = $("#messages .message");
  const anchor = $("#messages .message:not([hidden])") ?? first;
  const earlier = $("#messages", await fetchHtml(`${thread}?before=${encodeURIComponent(first.dataset.id)}`));
  button.replaceWith(...earlier.children);
  anchor.tabIndex = -1;
  anchor.focus({ preventScroll: true }); // it was on the button
  anchor.scrollIntoView({ block: "center" });
}

async function fork(button, { thread, selection }) {
  const requestId = (button.dataset.requestId ??= uuid());
  const body = { requestId, expectedSelection: JSON.parse(selection), messageId: button.closest("article").dataset.id };
  const { conversation } = await (await call("POST", `${thread.replace("/parts", "/api")}/fork`, body)).json();
  go(`/agents/${conversation.agentId}`);
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".earlier, .fork") || target.ariaDisabled) return;
  target.ariaDisabled = "true"; // `disabled` would lose the focus
  try {
    await (target.matches(".fork") ? fork : showEarlier)(target, target.closest("[data-thread]").dataset);
  } catch (error) {
    target.ariaDisabled = null;
    if (error.code === "conversation_conflict") go("", error.message);
    else notify(error.message);
  }
});
