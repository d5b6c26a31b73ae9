// Shows the HTML that Python drew. Hovering happens here alone; all else is sent to Python.
//   data-set / data-do   the control or click to report, with its value or data-value
//   data-cell            on a heat map, the size of a cell, from which a click finds its arc
//   data-tip             a tooltip: lines of tab-separated cells
//   data-light           on hover, lights the elements that have this word in their data-keys

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const REACH = 14; // pixels from the pointer to a word of the map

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
      const value = node.matches("input, select") ? node.value : null;
      for (const name of own.getAttributeNames()) if (!node.hasAttribute(name)) own.removeAttribute(name);
      for (const { name, value } of node.attributes) if (own.getAttribute(name) !== value) own.setAttribute(name, value);
      morph(own, node, inUse);
      if (value !== null && own.value !== value && !inUse(own)) own.value = value;
    }
  });
}

// One message at a time. While Python works, a control's newer value replaces its older one.
function messenger(model, root) {
  const queue = [];
  let waiting = null;
  const next = () => {
    waiting = queue.shift() ?? null;
    root.setAttribute("aria-busy", waiting !== null);
    if (waiting) model.send(waiting);
  };
  return {
    send(name, value, replaces = false) {
      if (replaces && queue.at(-1)?.name === name) queue.pop();
      queue.push({ name, value, id: Math.random().toString(36) });
      if (!waiting) next();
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
      tip.style.left = `${Math.max(0, Math.min(x - frame.left - 20, frame.width - tip.offsetWidth))}px`;
      tip.style.top = `${below + tip.offsetHeight < frame.height ? below : Math.max(0, below - tip.offsetHeight - 60)}px`;
    },
  };
}

function table(text) {
  const [title, ...lines] = text.split("\n");
  const rows = lines.map((line) => element("tr", ...line.split("\t").map((cell) => element("td", cell))));
  return [element("b", title), element("table", ...rows)];
}

// The latent map has too many words for an element each, so we look for the nearest one.
function wordMap(model, root, tip, send) {
  let current = null;
  let zoom = { scale: 1, x: 0, y: 0 };
  const map = () => root.querySelector(".av-map");
  const onScreen = (i) => new DOMPoint(...model.get("points").xy[i]).matrixTransform(map().getScreenCTM());
  const nearest = (cost) => {
    let best = null;
    let least = Infinity;
    model.get("points").xy.forEach(([x, y], i) => {
      const own = cost(x, y, i);
      if (own < least) [best, least] = [i, own];
    });
    return best;
  };
  const visit = (i) => {
    current = i;
    root.querySelector(".av-ring")?.remove();
    if (i === null) return tip.hide();
    const { xy, places, sentences, notes } = model.get("points");
    const [words, at] = [sentences[places[i][0]], places[i][1]];
    const before = (at > 12 ? "… " : "") + words.slice(Math.max(at - 12, 0), at).join(" ");
    const after = words.slice(at + 1, at + 13).join(" ") + (words.length > at + 13 ? " …" : "");
    const sentence = element("div", `${before} `, element("mark", words[at]), ` ${after}`);
    sentence.dir = "auto";
    const ring = document.createElementNS(map().namespaceURI, "circle");
    Object.entries({ class: "av-ring", cx: xy[i][0], cy: xy[i][1], r: 6 / zoom.scale }).forEach((pair) => ring.setAttribute(...pair));
    map().append(ring);
    tip.show([sentence, element("small", notes[i])], onScreen(i).x, onScreen(i).y);
  };
  const frame = () => {
    const [width, height] = [map().width.baseVal.value, map().height.baseVal.value];
    const [w, h] = [width / zoom.scale, height / zoom.scale];
    const clamp = (value, most) => Math.max(0, Math.min(value, most));
    map().setAttribute("viewBox", `${clamp(zoom.x - w / 2, width - w)} ${clamp(zoom.y - h / 2, height - h)} ${w} ${h}`);
  };
  const centre = (scale) => {
    const [x, y] = model.get("points").xy[current ?? 0];
    zoom = { scale: Math.max(1, Math.min(scale, 32)), x, y };
    frame();
  };
  return {
    redrawn: () => map() && frame(),
    reset: () => ([current, zoom] = [null, { scale: 1, x: 0, y: 0 }]),
    point(event) {
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(map().getScreenCTM().inverse());
      const reach = REACH / zoom.scale;
      visit(nearest((x, y) => (Math.hypot(x - at.x, y - at.y) < reach ? Math.hypot(x - at.x, y - at.y) : Infinity)));
    },
    choose: () => current !== null && send("point", current),
    key(key) {
      if (key === "Enter" || key === " ") return this.choose(), true;
      if (key in ARROWS) {
        const [[x0, y0], [dx, dy]] = [model.get("points").xy[current ?? 0], ARROWS[key]];
        const ahead = (x, y) => (x - x0) * dx + (y - y0) * dy;
        current = nearest((x, y) => (ahead(x, y) > 4 / zoom.scale ? 2 * Math.hypot(x - x0, y - y0) - ahead(x, y) : Infinity)) ?? current ?? 0;
        centre(zoom.scale);
      } else if ("+=-".includes(key)) centre(zoom.scale * (key === "-" ? 0.5 : 2));
      else return false;
      visit(current);
      return true;
    },
  };
}

function render({ model, el }) {
  const page = element("div");
  const root = element("div", page);
  root.className = "av-view tex2jax_ignore mathjax_ignore";
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes Enter and the arrows for itself
  root.setAttribute("aria-busy", false);
  el.append(root);
  const python = messenger(model, root);
  const tip = tooltip(root);
  const words = wordMap(model, root, tip, python.send);

  const hover = (target, event) => {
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
    const { do: name, value, cell } = target.closest("[data-do]")?.dataset ?? {};
    if (cell) {
      const { left, top } = target.getBoundingClientRect();
      const [word, head] = [1 + Math.floor((event.clientY - top) / cell), Math.floor((event.clientX - left) / cell)];
      if (word !== head) python.send(name, `${word} ${head}`);
    } else if (name) python.send(name, value);
  };

  root.addEventListener("pointerover", (event) => hover(event.target, event));
  root.addEventListener("pointermove", (event) => event.target.closest(".av-map") && words.point(event));
  root.addEventListener("pointerleave", () => hover(null));
  root.addEventListener("focusin", (event) => event.target.matches(":focus-visible") && hover(event.target));
  root.addEventListener("focusout", () => hover(null));
  root.addEventListener("input", ({ target }) => python.send(target.dataset.set, target.value, true));
  root.addEventListener("click", (event) => {
    if (!event.target.closest(".av-map")) return act(event.target, event);
    words.point(event);
    words.choose();
  });
  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (!(target instanceof SVGElement) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Escape") hover(null);
    else if (target.matches(".av-map")) {
      if (!words.key(key)) return;
    } else if (key === "Enter" || key === " ") act(target);
    else if (target.matches(".av-word") && ARROWS[key]?.[0]) {
      const row = [...target.parentNode.querySelectorAll(".av-word")].sort((a, b) => a.getBBox().x - b.getBBox().x);
      row[row.indexOf(target) + ARROWS[key][0]]?.focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  });

  const redraw = () => {
    const fresh = document.createElement("template");
    fresh.innerHTML = model.get("html");
    morph(page, fresh.content, (control) => python.pending(control.dataset.set));
    words.redrawn();
    hover(root.querySelector("svg :focus-visible"));
  };
  const listeners = { "change:html": redraw, "change:answered": python.answered, "change:points": words.reset };
  Object.entries(listeners).forEach((pair) => model.on(...pair));
  redraw();
  return () => Object.entries(listeners).forEach((pair) => model.off(...pair));
}

export default { render };
