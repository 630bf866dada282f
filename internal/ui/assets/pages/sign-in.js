// Signing in with a token, and out again.

import { h, redraw } from "../core/dom.js";
import { navigate } from "../core/router.js";
import { session, signIn, signOut } from "../core/session.js";
import { field } from "../widgets/form.js";
import { ago, card, facts, pageHeader } from "../widgets/layout.js";
import { errorNotice, notice } from "../widgets/notice.js";

/** @type {import("../core/router.js").PageFunction} */
export function signInPage(page) {
  page.title = "Sign in";
  /** @type {Error | undefined} */
  let failure;

  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    const next = page.query("next");
    try {
      await signIn(event.target.secret.value.trim());
      navigate(next.startsWith("/ui/") ? next : "/ui/jobs");
    } catch (/** @type {any} */ error) {
      failure = error;
      redraw();
    }
  }

  const form = () => card(session.state === "signed-in" ? "Use another token" : "Use a token", h("form.body.stack", { onsubmit },
    field("Secret ID", h("input.mono", { name: "secret", type: "password", required: true, autocomplete: "off" }),
      ["It stays in this browser until you sign out. ", h("code", "nomad ui -authenticate"), " signs you in from a terminal."]),
    errorNotice(failure),
    h("div.actions", h("button.primary", { type: "submit" }, "Sign in")),
  ));

  return () => h("div.narrow.stack",
    pageHeader({ title: session.state === "signed-in" ? "Your token" : "Sign in" }),
    ["signed-in", "refused"].includes(session.state) && storedToken(session.token),
    session.state === "no-acls" ? notice("idle", "ACLs are off, so everyone may do everything and no token is needed.") : form(),
  );
}

/** @param {import("../core/session.js").Token | undefined} token */
function storedToken(token) {
  return card({ title: token ? "Signed in" : "Stored token", aside: h("button.small", { type: "button", onclick: signOut }, "Sign out") },
    facts(token ? {
      Name: token.Name,
      Type: token.Type,
      Policies: token.Policies?.join(", "),
      Roles: token.Roles?.map((role) => role.Name).join(", "),
      Expires: token.ExpirationTime ? ago(token.ExpirationTime) : "never",
      Accessor: h("span.mono", token.AccessorID),
    } : { State: "unknown, or expired" }));
}
