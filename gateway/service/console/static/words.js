// <time datetime>  is shown in the viewer's own time zone. The `clock` filter writes one.
// data-prose       holds Holdgate's own sentences, which are written for a terminal too. Here a `command` in them is
//                  set as code, and a UTC stamp becomes a local time. What they quote is left as it is.
// data-verbatim    inside those, is someone else's text.

import { all, element } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" });
const IN_FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
const SPECIAL = /("[^"]*"|`[^`]+`|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|\+00:00))/;

export function typeset(root) {
  for (const prose of all("[data-prose]", root)) {
    const walker = prose.ownerDocument.createTreeWalker(prose, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      const isOurs = text.parentElement.closest("[data-prose], [data-verbatim], pre, code, textarea").matches("[data-prose]");
      if (isOurs && SPECIAL.test(text.data)) text.replaceWith(...text.data.split(SPECIAL).map(piece));
    }
    prose.normalize();
  }
  for (const time of all("time[datetime]", root)) {
    const moment = new Date(time.dateTime);
    Object.assign(time, { textContent: CLOCK.format(moment), title: IN_FULL.format(moment) });
  }
}

// Splitting leaves the special pieces at the odd positions.
function piece(text, position) {
  if (position % 2 === 0 || text.startsWith('"')) return text;
  if (text.startsWith("`")) return element("code", { textContent: text.slice(1, -1) });
  return Number.isNaN(Date.parse(text)) ? text : element("time", { dateTime: text });
}
