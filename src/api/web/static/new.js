// New. Its request is kept until it has an answer, so that after a reload it is repeated and not made twice.

import { call, go, notify, uuid } from "./api.js";

const pending = () => JSON.parse(sessionStorage.getItem("new"));

export const dropPendingNew = () => sessionStorage.removeItem("new");

async function send() {
  const { agent, body } = pending();
  try {
    await call("POST", `/api/agents/${agent}/conversations`, body);
    dropPendingNew();
    go(`/agents/${agent}`);
  } catch (error) {
    if (error.code) dropPendingNew();
    if (error.code === "conversation_conflict") go("", error.message);
    else notify(error.message);
  }
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-new]")) return;
  const body = { requestId: uuid(), expectedSelection: JSON.parse(target.dataset.selection) };
  if (!pending()) sessionStorage.setItem("new", JSON.stringify({ page: location.pathname, agent: target.dataset.new, body }));
  send();
});

// Whoever has gone on to another page no longer waits for it.
if (pending()?.page === location.pathname) send();
else dropPendingNew();
