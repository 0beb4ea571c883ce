// No control acts within a moment of appearing, moving or changing, since the press may have been meant for
// something else. This covers every form with `data-post`, on every page, by pointer or keyboard.
//
// A control has changed if any text has changed in its item: the nearest `data-key` or card, or else its form.
// While it cannot act it has `aria-disabled`, which dims it and, unlike `disabled`, leaves it the focus.

import { all } from "./dom.js";
import { keepToastClear, say } from "./toast.js";

const MOMENT = 700;
const CONTROLS = "form[data-post] :is(button, [type=checkbox]), button:is([data-panel], [data-dismiss])";

const lastSeen = new WeakMap(); // by control: where it was, and what its item said
const waiting = new Map(); // the controls that are not steady yet, each with its timer
const obstacles = [(control) => waiting.has(control) && "That had only just appeared, moved or changed, so nothing was done. Look again, then choose."];
let drift = 0; // how far the page has scrolled without the person's doing

// Add another reason to refuse a control: a function that gives the sentence to say, or nothing.
export function refuseWhen(obstacle) {
  obstacles.unshift(obstacle);
}

const obstacleTo = (control) => obstacles.map((obstacle) => obstacle(control)).find(Boolean);

// Make a change to the page. What the person is working on stays where it is on the screen, if scrolling can do that.
export function steadily(change) {
  survey();
  const scrolled = scrollY;
  const anchors = anchorsInView().map((anchor) => [anchor, anchor.getBoundingClientRect().top]);
  change();
  const [anchor, top] = anchors.find(([each]) => each.checkVisibility()) ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  drift += scrollY - scrolled;
  survey();
}

// Best first. At the top of a page with nothing open, news is allowed to push the rest down.
function anchorsInView() {
  const focused = all("main :focus");
  const open = all("main details[open][data-key]");
  const items = scrollY > 0 ? [...all("main [data-key]:hover"), ...all("main [data-key], main .card")] : [];
  return [...focused, ...open, ...items].filter((each) => {
    const box = each.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight;
  });
}

export function startWaiting(controls) {
  for (const control of controls) {
    clearTimeout(waiting.get(control));
    waiting.set(control, setTimeout(() => waiting.delete(control) && mark(control), MOMENT));
    mark(control);
  }
}

function mark(control) {
  control.ariaDisabled = obstacleTo(control) ? "true" : null;
}

// Compare each control with how it was last seen. The person's own scrolling is not a move.
function survey() {
  const texts = new Map();
  const controls = all(CONTROLS);
  const unsteady = controls.filter((control) => {
    const item = control.closest("[data-key], .card") ?? control.form;
    if (!texts.has(item)) texts.set(item, item.textContent);
    const box = control.getBoundingClientRect();
    const was = lastSeen.get(control);
    const now = { x: box.left + scrollX, y: box.top + scrollY - drift, text: texts.get(item) };
    lastSeen.set(control, control.checkVisibility() ? now : undefined);
    return lastSeen.get(control) && !(was?.text === now.text && Math.hypot(now.x - was.x, now.y - was.y) < 2);
  });
  startWaiting(unsteady);
  controls.forEach(mark);
  keepToastClear();
}

function guard(event, control) {
  if (!control) return;
  survey();
  const obstacle = obstacleTo(control);
  if (!obstacle) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (waiting.has(control)) startWaiting([control]); // so that no burst of presses outlasts the wait
  if (!control.closest("[aria-busy]")) say(obstacle, { refused: true });
}

addEventListener("click", (event) => guard(event, event.target.closest(CONTROLS)), true);
addEventListener("submit", (event) => guard(event, event.target.querySelector("button")?.closest(CONTROLS)), true);

// A key that is held down presses once.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target.matches("button, input")) event.preventDefault();
}, true);

// Folding something away can shorten the page, which scrolls it.
addEventListener("click", (event) => {
  const summary = event.target.closest("summary, a, button");
  if (!summary?.matches("summary")) return;
  event.preventDefault();
  steadily(() => summary.parentElement.toggleAttribute("open"));
});

// To someone who comes back to a tab, all of it has just appeared.
document.addEventListener("visibilitychange", () => startWaiting(all(CONTROLS)));
new ResizeObserver(survey).observe(document.body);
