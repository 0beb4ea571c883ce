// data-post        on a form, is the action that gets its fields as JSON
// data-sure        is a question to ask first
// data-if-changed  is a field that is sent only if the person has changed it
// data-shown       around a form, is the version of the card that the person sees
// data-subject     around a form, names its call in the message that follows
//
// The answer has a `message`, perhaps with an `offer` of a link, or an address to `go` to. The form then gets the event
// `answered`, with all of it.

import { all } from "./dom.js";
import { leave, refresh } from "./live.js";
import { refuseWhen, startWaiting, steadily } from "./steady.js";
import { say } from "./toast.js";

export const ACTION_KEY = "holdgate-action-key";

export const isChanged = (field) => field.value !== field.defaultValue;

function fieldsOf(form) {
  const sent = all("[name]", form).filter((field) => !("ifChanged" in field.dataset) || isChanged(field));
  const ticked = sent.filter((field) => field.type !== "checkbox" || field.checked);
  return Object.fromEntries(ticked.map((field) => [field.name, field.value]));
}

async function post(form, subject) {
  const response = await fetch(form.dataset.post, {
    method: "POST",
    headers: { "content-type": "application/json", "x-holdgate-key": localStorage.getItem(ACTION_KEY) ?? "" },
    body: JSON.stringify({ ...fieldsOf(form), shown: form.closest("[data-shown]")?.dataset.shown }),
  });
  const answer = await response.json();
  if (answer.signed_out || (response.ok && form.dataset.post === "/logout")) return leave();
  if (answer.go) return location.assign(answer.go);
  steadily(() => form.dispatchEvent(new CustomEvent("answered", { bubbles: true, detail: { ...answer, ok: response.ok } })));
  say(answer.message, { refused: !response.ok, subject: answer.subject ?? subject, offer: answer.offer });
  refresh();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.dataset.sure && !confirm(form.dataset.sure)) return;
  const subject = form.closest("[data-subject]")?.dataset.subject;
  steadily(() => (form.ariaBusy = "true"));
  await post(form, subject).catch(() => say("Holdgate did not answer, so this may not have been done.", { refused: true, subject }));
  form.ariaBusy = null;
  startWaiting(all("button", form)); // a double click sends once, however fast the answer
});

refuseWhen((control) => control.closest("[aria-busy]") && "That has been sent already.");
