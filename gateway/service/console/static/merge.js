// Makes a part of the page like a fresh copy of it, and keeps each element that is still there. So what is open,
// focused, typed or ticked stays that way.
//
// data-key      tells an item from its siblings
// data-version  on such an item, says that it need not be looked at while this is the same
// data-local    is an element that the script added, which no fresh copy has

// Attributes that the person or the script sets, on the elements that match.
const OURS = { open: "details", hidden: ".panel, .second-step", "aria-expanded": "*", "aria-disabled": "*", "aria-busy": "*", style: "*" };

export function merge(old, fresh) {
  const candidates = Map.groupBy([...old.childNodes].filter((node) => !isLocal(node)), identity);
  const pairs = [...fresh.childNodes].map((node) => [candidates.get(identity(node))?.shift(), node]);
  const unlisted = [...candidates.values()].flat();
  for (const node of unlisted) {
    if (isBeingRead(node)) node.dataset.version = performance.now(); // nothing tells its version now, so it reloads
    else node.remove();
  }
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    while (next && (isLocal(next) || unlisted.includes(next))) next = next.nextSibling;
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
    if (kept) update(kept, node);
  }
}

// An open row stays until it is closed, even if newer calls have pushed it off the page.
const isBeingRead = (node) => node.matches?.("[data-load][open]");
const isLocal = (node) => node.dataset?.local !== undefined;

// A form for another action or another thing is another form, so the focus never passes from one to the next.
function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const values = node.matches("form, label") ? node.querySelectorAll("[type=hidden]:not([data-local] *), [type=checkbox]") : [];
  const { key, post, name, panel } = node.dataset;
  const marks = [node.id, node.classList[0], node.getAttribute("name"), post, name, panel, ...[...values].map((each) => each.value)];
  return JSON.stringify([node.nodeName, key ?? marks]);
}

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (old.dataset.version === undefined || old.dataset.version !== fresh.dataset.version) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (name in OURS && old.matches(OURS[name])) continue;
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
      else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    }
    merge(old, fresh);
  }
}
