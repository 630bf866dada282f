// The half of the tests' rig that runs in the page. Each function throws until what it looks for is there,
// and looks and acts in one step, so that no redraw can come between.

globalThis.rig = (() => {
  const words = (element) => (element.innerText ?? element.textContent).replace(/\s+/g, " ").trim();
  const all = (selector, within = document) => [...within.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const fail = (what) => {
    throw new Error(`${what}, at ${location.pathname}${location.search}: ${words(document.body).slice(0, 2000)}`);
  };

  /** Finds a control by what a user would call it. While a dialog is open, nothing else can be used. */
  function control(selector, label, scope = "body") {
    const names = (element) => [element.ariaLabel, words(element), ...[...(element.labels ?? [])].map((l) => words(l.querySelector(".label") ?? l))];
    const roots = document.querySelector("dialog[open]") ? all("dialog") : all(scope);
    return roots.flatMap((root) => all(selector, root)).find((element) => names(element).includes(label)) ?? fail(`no "${label}" in ${scope}`);
  }

  return {
    see(selector, text) {
      if (!all(selector).some((element) => words(element).includes(text))) fail(`no ${selector} has "${text}"`);
    },
    gone(selector, text) {
      if (all(selector).some((element) => words(element).includes(text))) fail(`a ${selector} has "${text}"`);
    },
    list(selector, want) {
      const texts = all(selector).map(words).sort();
      if (JSON.stringify(texts) !== JSON.stringify((want ?? []).toSorted())) fail(`${selector} are ${JSON.stringify(texts)}`);
    },
    click(scope, label) {
      const element = control("a, button, summary, input[type=checkbox]", label, scope);
      if (element.ariaDisabled === "true") fail(`"${label}" is disabled: ${element.title}`);
      element.scrollIntoView({ block: "center", inline: "center" });
      const { x, y, width, height } = element.getClientRects()[0];
      if (!element.contains(document.elementFromPoint(x + width / 2, y + height / 2))) fail(`"${label}" is covered`);
      element.focus();
      element.click();
    },
    refused(label, reason) {
      const element = control("button", label);
      if (element.ariaDisabled !== "true" || !element.title.includes(reason)) fail(`"${label}" has the reason "${element.title}"`);
      element.click();
    },
    selectText(label) {
      const element = control("input, textarea", label);
      element.focus();
      element.select();
    },
    choose(label, value) {
      const element = control("select", label);
      if (![...element.options].some((option) => option.value === value)) fail(`"${label}" has no option "${value}"`);
      element.value = value;
      for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
    },
    holds(label, want) {
      const { value } = control("input, textarea, select", label);
      if (value !== want) fail(`"${label}" holds ${JSON.stringify(value)}`);
    },
    focused: () => document.activeElement.ariaLabel ?? words(document.activeElement),
    check: (truth) => void (truth || fail("it is not so")),
  };
})();
