// Starts the UI.

import { token } from "./core/api.js";
import { mount, redraw } from "./core/dom.js";
import { startRouter } from "./core/router.js";
import { identify, redeemOneTimeToken, tokenChanged } from "./core/session.js";
import { routes } from "./routes.js";
import { shell } from "./shell.js";
import { toast } from "./widgets/notice.js";

await redeemOneTimeToken().catch((error) => toast(`The link did not sign you in: ${error.message}`, "bad"));
identify();
token.watch(tokenChanged);
startRouter(routes);
mount(/** @type {Element} */ (document.getElementById("app")), shell);

// Times such as "5s ago" grow old by themselves.
setInterval(() => document.hidden || redraw(), 5_000);

addEventListener("keydown", (event) => {
  const search = /** @type {HTMLElement | null} */ (document.querySelector("input.search"));
  if (event.key !== "/" || !search || /** @type {Element} */ (event.target).closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  search.focus();
});
