// data-panel     on a button, opens its card's `.panel` with that `data-name`
// data-original  is a control, or holds controls, that would approve the call as it was sent
// data-discard   on a button, drops the open edit
// data-dismiss   on a button, hides its card from the inbox in this browser

import { all, parsePage } from "./dom.js";
import { isChanged } from "./forms.js";
import { refuseWhen, steadily } from "./steady.js";
import { say } from "./toast.js";
import { typeset } from "./words.js";

const EDIT = '.panel[data-name="edit"]';
const DISMISSED = "holdgate-dismissed";
const MOST_DISMISSED = 100;

const panelsOf = (card) => all(".panel", card);
const openerOf = (panel) => panel.closest(".card").querySelector(`[data-panel="${panel.dataset.name}"]`);
const hasEdits = (panel) => all("[data-if-changed]", panel).some(isChanged);

function setOpen(panel, open) {
  panel.hidden = !open;
  openerOf(panel)?.setAttribute("aria-expanded", open);
}

// An edit is never out of sight: it stays open until it is approved or discarded.
function toggle(panel) {
  if (!panel.hidden && hasEdits(panel)) return say("This edit has changes. Approve it, or discard it.", { refused: true });
  const open = panel.hidden;
  steadily(() => panelsOf(panel.closest(".card")).forEach((each) => setOpen(each, each === panel ? open : hasEdits(each))));
  ((open && panel.querySelector("textarea, input:not([type=hidden]), button")) || openerOf(panel)).focus();
}

refuseWhen((control) => {
  const isEditing = control.closest("[data-original]")?.closest(".card")?.querySelector(`${EDIT}:not([hidden])`);
  return isEditing && "An edit is open, and this would send the call without it. Approve the edit, or discard it first.";
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-panel]");
  if (opener) toggle(opener.closest(".card").querySelector(`.panel[data-name="${opener.dataset.panel}"]`));
  if (target.matches("[data-discard]")) {
    target.form.reset();
    dropPreview(target.form);
    toggle(target.form);
  }
  if (target.matches("[data-dismiss]")) {
    localStorage.setItem(DISMISSED, [target.closest(".card").id, ...dismissed()].slice(0, MOST_DISMISSED).join(" "));
    steadily(hideDismissed);
  }
});

const dismissed = () => localStorage.getItem(DISMISSED)?.split(" ") ?? [];

// A style sheet, since it also holds for a card that comes later.
function hideDismissed() {
  const sheet = new CSSStyleSheet();
  for (const id of dismissed()) sheet.insertRule(`.calls #${CSS.escape(id)} { display: none; }`);
  document.adoptedStyleSheets = [sheet];
}
hideDismissed();

document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".panel")) toggle(target.closest(".panel"));
});

// What an edit would do is shown for exactly the text that was sent.
document.addEventListener("input", ({ target }) => target.matches("[data-if-changed]") && dropPreview(target.form));

function dropPreview(form) {
  const preview = form.querySelector(".preview");
  if (preview) steadily(() => preview.remove());
}

document.addEventListener("answered", ({ target: form, detail: answer }) => {
  if (answer.confirm) all(".second-step", form).forEach((step) => (step.hidden = false));
  if (answer.preview) {
    const page = parsePage(answer.preview);
    typeset(page);
    form.querySelector(".preview")?.remove();
    form.querySelector(".buttons").before(page.querySelector(".preview"));
    // After `steadily` is done, so that the page does scroll to it.
    queueMicrotask(() => form.querySelector(".preview").focus());
  } else if (answer.ok && form.matches(".panel") && form.isConnected) {
    form.reset();
    dropPreview(form);
    if (form.contains(document.activeElement)) toggle(form);
    else setOpen(form, false);
  }
});
