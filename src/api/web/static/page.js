// What every signed-in page does.

import { localTimes, notify } from "./api.js";
import "./copy.js";
import "./forms.js";
import "./live.js";
import "./new.js";
import "./thread.js";

localTimes(document);
notify(sessionStorage.getItem("notice") ?? "");
sessionStorage.removeItem("notice");

document.addEventListener("click", ({ target }) => target.id === "notice" && notify());
