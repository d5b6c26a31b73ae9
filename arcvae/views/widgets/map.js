// The latent map has too many words for an element each, so we look for the one nearest to the pointer.
// This file and view.js are joined into one module.

const REACH = 12; // pixels from the pointer to a word
const MOST_ZOOM = 64;

function wordMap(model, root, tip, send) {
  let current = null;
  let zoom = { scale: 1, x: 0, y: 0 }; // x and y are the corner of what is in view
  let [drag, lastFound] = [null, null];
  const map = () => root.querySelector(".av-map");
  const size = () => [map().width.baseVal.value, map().height.baseVal.value];
  const onScreen = (i) => new DOMPoint(...model.get("points").xy[i]).matrixTransform(map().getScreenCTM());
  const onMap = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(map().getScreenCTM().inverse());
  const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

  const nearest = (cost, among = model.get("points").xy.keys()) => {
    const { xy } = model.get("points");
    let [best, least] = [null, Infinity];
    for (const i of among) {
      const own = cost(...xy[i]);
      if (own < least) [best, least] = [i, own];
    }
    return best;
  };
  const found = () => JSON.parse(map().dataset.found);
  const under = (event) => {
    const at = onMap(event);
    const distance = (x, y) => (Math.hypot(x - at.x, y - at.y) < REACH / zoom.scale ? Math.hypot(x - at.x, y - at.y) : Infinity);
    return nearest(distance, found()) ?? nearest(distance); // the highlighted dots lie on top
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
    Object.entries({ class: "av-ring", cx: xy[i][0], cy: xy[i][1], r: 7 / zoom.scale }).forEach((pair) => ring.setAttribute(...pair));
    map().append(ring);
    tip.show([sentence, element("small", notes[i])], onScreen(i).x, onScreen(i).y);
  };
  const frame = () => {
    const [width, height] = size();
    const [w, h] = [width / zoom.scale, height / zoom.scale];
    zoom = { scale: zoom.scale, x: clamp(zoom.x, 0, width - w), y: clamp(zoom.y, 0, height - h) };
    map().setAttribute("viewBox", `${zoom.x} ${zoom.y} ${w} ${h}`);
    map().style.setProperty("--av-shrink", 1 / zoom.scale);
  };
  const magnify = (factor, fixed) => {
    const scale = clamp(zoom.scale * factor, 1, MOST_ZOOM);
    const { x, y } = fixed ?? { x: zoom.x + size()[0] / zoom.scale / 2, y: zoom.y + size()[1] / zoom.scale / 2 };
    zoom = { scale, x: x - ((x - zoom.x) * zoom.scale) / scale, y: y - ((y - zoom.y) * zoom.scale) / scale };
    frame();
  };
  const centre = () => {
    const [x, y] = model.get("points").xy[current ?? 0];
    zoom = { scale: zoom.scale, x: x - size()[0] / zoom.scale / 2, y: y - size()[1] / zoom.scale / 2 };
    frame();
  };

  const on = (type, handle) => root.addEventListener(type, (event) => event.target.closest(".av-map") && handle(event), { passive: false });
  on("pointerdown", (event) => {
    drag = { at: onMap(event), screen: [event.clientX, event.clientY], moved: false };
    map().setPointerCapture(event.pointerId);
  });
  on("pointermove", (event) => {
    if (drag) drag.moved ||= Math.hypot(event.clientX - drag.screen[0], event.clientY - drag.screen[1]) > 4;
    if (!drag?.moved) return visit(under(event));
    const at = onMap(event);
    zoom = { scale: zoom.scale, x: zoom.x + drag.at.x - at.x, y: zoom.y + drag.at.y - at.y };
    frame();
    visit(null);
  });
  on("pointerup", (event) => {
    if (drag && !drag.moved && (current = under(event)) !== null) send("point", current);
    drag = null;
  });
  on("pointercancel", () => (drag = null));
  on("wheel", (event) => {
    if (event.deltaY > 0 && zoom.scale === 1) return; // so the notebook still scrolls past the map
    event.preventDefault();
    magnify(Math.exp(-event.deltaY * (event.deltaMode ? 0.1 : 0.004)), onMap(event));
    visit(under(event));
  });

  return {
    magnify,
    redrawn() {
      if (!map()) return;
      if (map().dataset.found !== lastFound) zoom = { scale: 1, x: 0, y: 0 }; // or they could lie out of view
      lastFound = map().dataset.found;
      frame();
    },
    reset: () => ([current, zoom] = [null, { scale: 1, x: 0, y: 0 }]),
    key(key) {
      if (key === "Enter" || key === " ") return current !== null && send("point", current);
      if (key in ARROWS) {
        const [[x0, y0], [dx, dy]] = [model.get("points").xy[current ?? 0], ARROWS[key]];
        const ahead = (x, y) => (x - x0) * dx + (y - y0) * dy;
        const cost = (x, y) => (ahead(x, y) > 4 / zoom.scale ? 2 * Math.hypot(x - x0, y - y0) - ahead(x, y) : Infinity);
        current = nearest(cost, found().length ? found() : undefined) ?? current ?? 0;
      } else if ("+=-".includes(key)) magnify(key === "-" ? 0.5 : 2);
      else return;
      centre();
      visit(current);
    },
  };
}
