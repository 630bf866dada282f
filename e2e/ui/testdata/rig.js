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

  /** The luminance of colours that are painted over each other, as WCAG defines it. */
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(layers) {
    for (const colour of ["white", ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => (v <= 10 ? v / 3294.6 : ((v / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  }
  const backdrop = (element) => (element ? [...backdrop(element.parentElement), getComputedStyle(element).backgroundColor] : []);

  return {
    fits() {
      for (const { tagName, scrollWidth, clientWidth } of all("html, dialog, nav")) {
        if (scrollWidth > clientWidth) fail(`${tagName} is ${scrollWidth - clientWidth}px too wide`);
      }
    },
    legible(scheme) {
      if (luminance(backdrop(document.body)) < 0.5 !== (scheme === "dark")) fail(`the page is not ${scheme}`);
      for (const element of all("body *")) {
        if (![...element.childNodes].some((node) => node instanceof Text && node.data.trim())) continue;
        const behind = backdrop(element);
        const [low, high] = [luminance(behind), luminance([...behind, getComputedStyle(element).color])].sort((a, b) => a - b);
        const contrast = (high + 0.05) / (low + 0.05);
        if (contrast < 4.5) fail(`"${words(element)}" has a contrast of ${contrast.toFixed(2)} in ${scheme}`);
      }
    },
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
