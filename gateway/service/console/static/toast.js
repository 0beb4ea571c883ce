// The message that says what came of an action.

import { all, element } from "./dom.js";
import { typeset } from "./words.js";

const SHOWN_FOR = 15000;
const GAP = 8;

const toast = document.getElementById("said");
let timer;

// `subject` names the call that the message is about, and `offer` is a link to follow it.
export function say(message, { refused = false, subject = "", offer } = {}) {
  if (!message) return dismiss();
  const sentence = element("span", { textContent: message });
  sentence.dataset.prose = "";
  toast.replaceChildren(...(subject ? [element("strong", { textContent: subject }), " "] : []), sentence);
  if (offer) toast.append(" ", element("a", { href: offer.href, textContent: offer.label }));
  toast.classList.toggle("refused", refused);
  typeset(toast);
  keepToastClear();
  clearTimeout(timer);
  timer = setTimeout(dismiss, SHOWN_FOR);
}

function dismiss() {
  toast.replaceChildren();
}

// It takes the lowest place in the window at which it covers no control.
export function keepToastClear() {
  if (!toast?.hasChildNodes()) return;
  const { left, right, height } = toast.getBoundingClientRect();
  const controls = all("button, input, select").filter((control) => control.checkVisibility());
  const boxes = controls.map((control) => control.getBoundingClientRect()).filter((box) => box.left < right && box.right > left);
  let bottom = innerHeight - GAP;
  for (const box of boxes.sort((one, other) => other.bottom - one.bottom)) {
    if (box.top < bottom && box.bottom > bottom - height) bottom = box.top - GAP;
  }
  toast.style.bottom = `${bottom < height ? GAP : innerHeight - bottom}px`;
}

toast?.addEventListener("click", () => getSelection().isCollapsed && dismiss());
addEventListener("scroll", keepToastClear, { passive: true });
