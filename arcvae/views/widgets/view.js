// Shows the HTML that Python drew. Hovering happens here alone; all else is sent to Python.
//   data-set / data-do   the control or click to report, with its value or data-value. Two numbers are a pair
//   data-waits           on a text box, that it reports only a finished text
//   data-key             the key that clicks a button, or moves the focus to another control. Such a control reports
//                        what the keyboard did to it only on Enter or when it is left, and Escape takes that back
//   data-once            on a button, that a double click, or a key that is held or struck twice, counts once
//   data-cell            on a heat map, the width and height of a cell, from which a click finds its arc
//   data-hint            a line that explains a control
//   data-play            on a button, the slider that it runs through
//   data-zoom            on a button, the factor by which it magnifies the map
//   data-tip             a tooltip: lines of tab-separated cells
//   data-light           on hover, lights the elements that have this word in their data-keys

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PATIENCE = 1500; // milliseconds until we say that Python is busy
const GLANCE = 1000; // milliseconds in which nobody has read what a button brought up
const READING = 220; // milliseconds to read a word
const STOPPED = "The kernel has stopped. To use this view again, choose Run ▸ Run All Cells.";
const CUT_OFF = "Jupyter’s server does not answer. If it has stopped, start it again and reload this page.";

function element(name, ...children) {
  const node = document.createElement(name);
  node.append(...children); // strings stay text
  return node;
}

// Changes `old` to match `fresh` in place, so that focus, scrolling and a drag survive a redraw.
function morph(old, fresh, inUse) {
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  olds.slice(freshes.length).forEach((node) => node.remove());
  freshes.forEach((node, i) => {
    const own = olds[i];
    if (!own) old.append(node);
    else if (own instanceof SVGElement && own.isEqualNode(node)) return;
    else if (own.nodeName !== node.nodeName) own.replaceWith(node);
    else if (node.nodeType !== Node.ELEMENT_NODE) own.nodeValue = node.nodeValue;
    else {
      const value = node.matches("input, select") ? (inUse(own) ? own : node).value : null;
      const wasSelected = own === document.activeElement && own.selectionStart === 0 && own.selectionEnd === own.value.length && !inUse(own);
      for (const name of own.getAttributeNames()) if (!node.hasAttribute(name)) own.removeAttribute(name);
      for (const { name, value } of node.attributes) if (own.getAttribute(name) !== value) own.setAttribute(name, value);
      morph(own, node, inUse);
      if (value !== null && own.value !== value) own.value = value;
      if (wasSelected) own.select();
    }
  });
}

// One message at a time. While Python works, a control's newer value replaces its older one.
function messenger(model, root, say) {
  const queue = [];
  let [waiting, timer] = [null, null];
  const busy = () => say("Python is busy. This view will answer as soon as it is free.");
  const next = () => {
    waiting = queue.shift() ?? null;
    root.setAttribute("aria-busy", waiting !== null);
    clearTimeout(timer);
    timer = null;
    say("");
    if (!waiting) return;
    model.send(waiting);
    if (waiting.name !== "width") timer = setTimeout(busy, PATIENCE);
  };
  return {
    send(name, value, replaces = false) {
      if (replaces && queue.at(-1)?.name === name) queue.pop();
      queue.push({ name, value, id: Math.random().toString(36) });
      if (!waiting) next();
      else if (name !== "width") timer ??= setTimeout(busy, PATIENCE);
    },
    answered: () => waiting?.id === model.get("answered") && next(),
    pending: (name) => queue.some((m) => m.name === name) || (waiting?.name === name && waiting.id !== model.get("answered")),
  };
}

function tooltip(root) {
  const tip = element("div");
  tip.className = "av-tip";
  tip.setAttribute("role", "status");
  tip.hidden = true;
  root.append(tip);
  return {
    hide: () => (tip.hidden = true),
    show(nodes, x, y) {
      tip.replaceChildren(...nodes);
      tip.hidden = false;
      const frame = root.getBoundingClientRect();
      const below = y - frame.top + 10;
      const hintLine = root.querySelector(".av-hint");
      const ceiling = hintLine ? hintLine.offsetTop + hintLine.offsetHeight : 0; // the controls are above it
      tip.style.left = `${Math.max(0, Math.min(x - frame.left - 20, frame.width - tip.offsetWidth))}px`;
      tip.style.top = `${below + tip.offsetHeight < frame.height ? below : Math.max(ceiling, below - tip.offsetHeight - 60)}px`;
    },
  };
}

function table(text) {
  const [title, ...lines] = text.split("\n");
  const rows = lines.map((line) => element("tr", ...line.split("\t").map((cell) => element("td", cell))));
  return [element("b", title), element("table", ...rows)];
}

// On a keyboard for another script, the letter that a Latin keyboard has in the same place.
function latinKey({ key, code }) {
  return (/^[ -~]$/.test(key) ? key : code.replace(/^Key/, "")).toLowerCase();
}

function download({ file }, [content]) {
  const link = Object.assign(element("a"), { download: file, href: URL.createObjectURL(new Blob([content])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Moves a slider to its end, one answered step at a time. Each step stays until its new sentences can be read.
function player(root, python) {
  let timer = null;
  let read = [];
  const timeToRead = () => {
    const sentences = root.querySelector(".av-story").textContent.split(/(?<=\.) /);
    const fresh = sentences.filter((sentence) => !read.includes(sentence));
    read = sentences;
    return READING * fresh.join(" ").split(" ").length;
  };
  const stop = () => {
    clearTimeout(timer);
    timer = null;
    root.classList.remove("av-playing");
  };
  const toggle = (name) => {
    if (timer) return stop();
    const slider = () => root.querySelector(`[data-set="${name}"]`);
    const isAtEnd = () => slider().value === slider().max;
    const step = () => {
      python.send(name, isAtEnd() ? 1 : Number(slider().value) + 1);
      wait();
    };
    const wait = () => {
      if (python.pending(name)) timer = setTimeout(wait, 50);
      else if (isAtEnd()) stop();
      else timer = setTimeout(step, timeToRead());
    };
    root.classList.add("av-playing");
    read = [];
    step();
  };
  return { stop, toggle };
}

function render({ model, el }) {
  const [page, banner, hint] = [element("div"), element("div"), element("div")];
  const root = element("div", page, hint, banner);
  root.className = "av-view tex2jax_ignore mathjax_ignore";
  [banner.className, hint.className] = ["av-banner", "av-pointed"];
  banner.setAttribute("role", "alert");
  root.tabIndex = -1; // so that a click anywhere in it keeps the keys here
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes Enter and the arrows for itself
  root.setAttribute("aria-busy", false);
  el.append(root);
  const overHint = (node, text) => {
    node.textContent = text;
    node.style.top = `${root.querySelector(".av-hint")?.offsetTop ?? 0}px`;
  };
  const python = messenger(model, root, (text) => page.inert || overHint(banner, text));
  let beingTyped = null; // a text box or menu whose value has not been reported yet
  let walkedTo = null; // the word that the arrows have led to, which Python does not know of yet
  let answeredAt = 0;
  let lastPressed = null; // the button, if nothing else has been done since
  const tip = tooltip(root);
  const words = wordMap(model, root, tip, python.send);
  const play = player(root, python);

  const hover = (target, event) => {
    overHint(hint, target?.closest("[data-hint]")?.dataset.hint ?? "");
    const key = target?.closest("[data-light]")?.dataset.light;
    root.classList.toggle("av-dim", Boolean(key));
    root.querySelectorAll(".av-lit").forEach((node) => node.classList.remove("av-lit"));
    if (key) root.querySelectorAll(`[data-keys~="${key}"]`).forEach((node) => node.classList.add("av-lit"));
    const owner = target?.closest("[data-tip]");
    if (!owner) return tip.hide();
    const box = owner.getBoundingClientRect();
    const small = box.height < 50 || !event;
    tip.show(table(owner.dataset.tip), event?.clientX ?? box.left + 20, small ? box.bottom : event.clientY + 8);
  };
  const act = (target, event) => {
    const owner = target.closest("[data-do]:not([aria-disabled])");
    const { do: name, value, cell, play: slider, zoom } = owner?.dataset ?? {};
    const isByKey = !event?.detail;
    const isAgain = event?.detail > 1 || event?.repeat || (isByKey && owner === lastPressed && performance.now() - answeredAt < GLANCE);
    if (owner?.dataset.once && (isAgain || python.pending(name))) return;
    lastPressed = owner;
    walkedTo = null;
    if (slider) return play.toggle(slider);
    if (zoom !== undefined) return words.magnify(Number(zoom));
    if (cell) {
      const [{ left, top }, [wide, high]] = [owner.getBoundingClientRect(), cell.split(" ")];
      const [word, head] = [1 + Math.floor((event.clientY - top) / high), Math.floor((event.clientX - left) / wide)];
      if (word !== head) python.send(name, [word, head]);
    } else if (name) python.send(name, /^\d+ \d+$/.test(value) ? value.split(" ").map(Number) : value);
  };
  const moveAlongWords = (target, step) => {
    const kind = target.closest(".av-z") ? ".av-z" : ".av-word";
    const all = [...(target.closest(kind)?.parentNode ?? root).querySelectorAll(`${kind}[tabindex]`)];
    const row = all.length > 1 && all[0].getBoundingClientRect().x > all.at(-1).getBoundingClientRect().x ? all.reverse() : all;
    const next = row.includes(target) ? row[row.indexOf(target) + step] : row[0];
    walkedTo = next?.dataset.value ?? walkedTo;
    next?.focus({ preventScroll: true });
  };

  // A view with shortcuts has a chosen word, which they all work on. Unless the arrows lead away, the focus stays on it.
  const chooser = () => root.querySelector("select[data-set=choose]");
  const focusChosenWord = () => (root.querySelector(`.av-word[data-value="${chooser()?.value}"]`) ?? root).focus({ preventScroll: true });
  const isResting = (node) => chooser() && !walkedTo && root.contains(node.closest(".av-word")); // so no tooltip hides the tree
  const useShortcut = (event) => {
    const control = root.querySelector(`[data-key="${CSS.escape(latinKey(event))}"]`);
    if (!control) return false;
    if (Number(walkedTo)) {
      chooser().value = walkedTo;
      python.send("choose", walkedTo);
    }
    walkedTo = null;
    if (control.matches("button")) act(control, event);
    else {
      control.focus({ preventScroll: true });
      control.select?.();
    }
    return true;
  };
  const reportTyped = () => {
    const control = beingTyped;
    beingTyped = null;
    if (control) python.send(control.dataset.set, control.value);
  };
  const keyInControl = (control, key) => {
    if (key === "Escape") {
      beingTyped = null;
      control.value = (control.querySelector("[selected]") ?? control).getAttribute("value");
    }
    if (key === "Enter" || key === "Escape") {
      focusChosenWord();
      return true;
    }
    // A closed menu changes with each arrow or letter. Space opens its list, which reports only the final choice.
    if (control.matches("select") && key !== " " && key !== "Shift") beingTyped = control;
    return false;
  };

  root.addEventListener("pointerover", (event) => hover(event.target, event));
  root.addEventListener("pointerleave", () => hover(null));
  root.addEventListener("focusin", (event) => event.target.matches(":focus-visible") && !isResting(event.target) && hover(event.target));
  root.addEventListener("focusout", ({ target }) => {
    if (target !== document.activeElement) reportTyped(); // a look at another window does not finish a word
    hover(null);
  });
  root.addEventListener("input", ({ target }) => {
    lastPressed = null;
    if (target.dataset.waits || target === beingTyped) return (beingTyped = target);
    play.stop();
    python.send(target.dataset.set, target.value, true);
    if (target.dataset.set === "download") target.value = "";
  });
  root.addEventListener("mousedown", (event) => {
    event.stopPropagation(); // or JupyterLab moves the focus to the cell
    if (event.target.matches("select")) reportTyped();
  });
  root.addEventListener("click", (event) => {
    const word = event.target.closest(".av-arc")?.dataset.value?.split(" ")[0];
    if (word) root.querySelector(`.av-word[data-value="${word}"]`)?.focus({ preventScroll: true });
    act(event.target, event);
  });
  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && key === "Enter") || key === "Tab") return;
    event.stopPropagation();
    if (target.matches("input, select")) {
      if (event.isComposing) return;
      if (key === "Enter") reportTyped();
      if (!target.dataset.key || !keyInControl(target, key)) return;
    } else if (key === "Escape") hover(null);
    else if (target.matches(".av-map")) words.key(key);
    else if (key in ARROWS) moveAlongWords(target, ARROWS[key][0]);
    else if (target instanceof SVGElement && (key === "Enter" || key === " ")) act(target);
    else if (!useShortcut(event)) return;
    event.preventDefault();
  });

  const redraw = () => {
    const fresh = document.createElement("template");
    fresh.innerHTML = model.get("html");
    const hadFocus = root.contains(document.activeElement);
    morph(page, fresh.content, (control) => control === beingTyped || python.pending(control.dataset.set));
    if (hadFocus && !root.contains(document.activeElement)) root.focus({ preventScroll: true });
    words.redrawn();
    if (isResting(document.activeElement)) focusChosenWord();
    hover(isResting(document.activeElement) ? null : root.querySelector("svg :focus-visible"));
  };
  const kernel = model.widget_manager?.kernel; // JupyterLab's; other front ends may have none
  let hasStopped = false;
  const checkKernel = () => {
    hasStopped ||= kernel.isDisposed || ["restarting", "autorestarting", "dead"].includes(kernel.status);
    const isCutOff = kernel.connectionStatus !== "connected";
    if (!hasStopped && isCutOff === page.inert) return;
    page.inert = hasStopped || isCutOff; // a connection may come back, but a kernel's variables do not
    play.stop();
    root.setAttribute("aria-busy", false);
    if (hasStopped) overHint(banner, STOPPED);
    else overHint(banner, isCutOff ? CUT_OFF : "");
  };
  const signals = [kernel?.statusChanged, kernel?.connectionStatusChanged, kernel?.disposed].filter(Boolean);
  signals.forEach((signal) => signal.connect(checkKernel));
  let width = 0;
  const sizes = new ResizeObserver(() => {
    if (!page.inert && root.clientWidth && Math.abs(root.clientWidth - width) > 8) python.send("width", (width = root.clientWidth) - 10, true);
  });
  sizes.observe(root);
  const listeners = {
    "change:html": redraw,
    "change:answered": () => {
      answeredAt = performance.now();
      python.answered();
    },
    "change:points": words.reset,
    "msg:custom": download,
  };
  Object.entries(listeners).forEach((pair) => model.on(...pair));
  redraw();
  return () => {
    Object.entries(listeners).forEach((pair) => model.off(...pair));
    signals.forEach((signal) => signal.disconnect(checkKernel));
    sizes.disconnect();
    play.stop();
  };
}

export default { render };
