// The console's script. Templates ask for its help with attributes, and each module's first lines name its own.
//
// steady.js   no control acts just after it has appeared, moved or changed
// live.js     keeps the page current; `merge.js` puts the new page into the old one
// forms.js    sends a form; `toast.js` says what came of it
// cards.js    a card's panels, and its open edit
// words.js    times in the viewer's zone, and commands set as code

import "./cards.js";
import { ACTION_KEY } from "./forms.js";
import { stayCurrent } from "./live.js";
import { steadily } from "./steady.js";
import { typeset } from "./words.js";

const login = document.getElementById("login");
if (login) {
  localStorage.setItem(ACTION_KEY, login.dataset.actionKey);
  location.replace(login.dataset.next);
} else {
  steadily(() => typeset(document.body));
  document.body.classList.add("guarded");
  if (document.body.dataset.head) stayCurrent();
}
