// Who is signed in, and what the servers say that they may do.

import { ApiError, denials, get, token, withQuery } from "./api.js";
import { redraw } from "./dom.js";
import { renewPage } from "./router.js";

/** @typedef {{AccessorID: string, Name: string, Type: string, Policies?: string[], Roles?: {Name: string}[], ExpirationTime?: string}} Token */

export const session = {
  /** @type {"unknown" | "no-acls" | "anonymous" | "signed-in" | "refused"} */
  state: "unknown",
  /** @type {Token | undefined} */
  token: undefined,
};

const rightsLastMs = 30_000;

/** @type {Map<string, {granted?: Set<string> | "all", askedAt: number}>} by the URL that tells */
const rights = new Map();
let checking = false;

/** Finds out whose the stored token is. */
export async function identify() {
  const secret = token.get();
  try {
    const self = await get("/v1/acl/token/self", { secret });
    if (secret !== token.get()) return;
    session.token = self;
    session.state = self.AccessorID === "acls-disabled" ? "no-acls" : secret ? "signed-in" : "anonymous";
  } catch (/** @type {any} */ error) {
    if (secret !== token.get()) return;
    session.token = undefined;
    if (error.status >= 400 && error.status < 500) session.state = secret ? "refused" : "anonymous";
    else setTimeout(identify, 2_000);
  }
  redraw();
}

// A refusal may mean that the token has expired or was deleted.
denials.addEventListener("refused", async () => {
  if (checking || session.state !== "signed-in") return;
  checking = true;
  await identify();
  checking = false;
});

/** Forgets all that the token before could see. */
export async function tokenChanged() {
  rights.clear();
  renewPage();
  await identify();
}

/** Keeps the secret only if the servers know it. @param {string} secret */
export async function signIn(secret) {
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new ApiError(400, "A token has only letters, digits and punctuation.");
  await get("/v1/acl/token/self", { secret }).catch((error) => {
    throw error.status === 403 || error.status === 404 ? new ApiError(400, "This token is unknown, or has expired.") : error;
  });
  token.set(secret);
  await tokenChanged();
}

export function signOut() {
  token.set("");
  return tokenChanged();
}

/** Redeems the ?ott= of `nomad ui -authenticate`, after taking it out of the address and the history. */
export async function redeemOneTimeToken() {
  const url = new URL(location.href);
  const oneTime = url.searchParams.get("ott");
  if (!oneTime) return;
  url.searchParams.delete("ott");
  history.replaceState(null, "", url);
  const reply = await get("/v1/acl/token/onetime/exchange", { method: "PUT", body: { OneTimeSecretID: oneTime }, secret: "" });
  token.set(reply.Token.SecretID);
}

/** @typedef {{allowed: boolean, reason: string}} Verdict */

/**
 * Says whether the token has a capability, such as "scale-job", "node:write" or "variables:destroy".
 * It refuses until the servers have answered, and then redraws.
 * @param {string} capability @param {string} [namespace] @param {string} [path] of a variable @returns {Verdict}
 */
export function can(capability, namespace = "", path = "") {
  const granted = session.state === "no-acls" ? "all" : grantedIn(withQuery("/v1/acl/capabilities", { namespace, path }));
  if (!granted) return { allowed: false, reason: "Checking what your token may do." };
  if (granted === "all" || granted.has(capability)) return { allowed: true, reason: "" };
  const needed = namespace ? `${capability} in the namespace ${namespace}` : capability;
  return { allowed: false, reason: session.state === "signed-in" ? `Your token lacks ${needed}.` : `Sign in with a token that has ${needed}.` };
}

/** @param {string} url */
function grantedIn(url) {
  const known = rights.get(url) ?? { askedAt: 0 };
  if (Date.now() - known.askedAt > rightsLastMs) {
    known.askedAt = Date.now();
    rights.set(url, known);
    get(url)
      .then((names) => (known.granted = new Set(names)))
      // If the servers cannot say, they still judge each action.
      .catch((error) => (known.granted = error.status === 403 ? new Set() : (known.granted ?? "all")))
      .then(redraw);
  }
  return known.granted;
}
