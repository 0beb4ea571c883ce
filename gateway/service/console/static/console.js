"use strict";

const KEY = "holdgate-action-key";
const STALE_AFTER = 5000; // the server sends a heartbeat every 2 s
const SETTLE = 700; // after cards move, a click may have been meant for another card

const page = document.body;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

async function fetchPage(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Saying what happened

let clearSaid;
function say(message, refused) {
  const said = document.getElementById("said");
  said.textContent = message;
  said.classList.toggle("refused", refused);
  clearTimeout(clearSaid);
  clearSaid = setTimeout(() => (said.textContent = ""), 15000);
}

// Keeping the page current, without disturbing what is being read or typed

let settled;
function settle() {
  page.classList.add("settling");
  clearTimeout(settled);
  settled = setTimeout(() => page.classList.remove("settling"), SETTLE);
}

function mergeByKey(region, fresh) {
  const wanted = new Map([...fresh.children].map((item) => [item.dataset.key, item]));
  for (const item of [...region.children]) {
    if (wanted.get(item.dataset.key)?.dataset.version === item.dataset.version && wanted.has(item.dataset.key)) {
      wanted.set(item.dataset.key, item);
      continue;
    }
    const successor = wanted.get(item.dataset.key);
    const panel = item.querySelector(".panel:not([hidden])");
    if (panel?.dataset.name === "edit") successor?.querySelector(`.panel[data-name="${panel.dataset.name}"]`)?.replaceWith(panel);
    if (item.open && wanted.has(item.dataset.key)) wanted.get(item.dataset.key).open = true;
    if (item.dataset.key !== "empty") settle();
    item.remove();
  }
  [...wanted.values()].forEach((item, position) => {
    if (region.children[position] !== item) region.insertBefore(item, region.children[position] ?? null);
  });
}

let latest = page.dataset.head;
let refreshing = false;
async function refresh() {
  if (refreshing) return;
  refreshing = true;
  try {
    for (let fetched; page.dataset.head !== latest && fetched !== latest; ) {
      fetched = latest;
      const fresh = await fetchPage(location.href);
      for (const region of all("[data-live]")) {
        const replacement = fresh.querySelector(`[data-live="${region.dataset.live}"]`);
        if ("keyed" in region.dataset) mergeByKey(region, replacement);
        else if (region.innerHTML !== replacement.innerHTML) region.replaceChildren(...replacement.childNodes);
      }
      document.title = fresh.title;
      page.dataset.head = fresh.body.dataset.head;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    markFresh();
  } catch {
    markStale(true);
  } finally {
    refreshing = false;
  }
}

function markStale(stale) {
  page.classList.toggle("stale", stale);
  document.getElementById("stale").hidden = !stale;
}

let goStale;
function markFresh() {
  markStale(false);
  clearTimeout(goStale);
  goStale = setTimeout(markStale, STALE_AFTER, true);
}

function showFaults(faults) {
  const region = document.getElementById("faults");
  if (region.textContent === faults.join("")) return;
  region.replaceChildren(...faults.map((textContent) => Object.assign(document.createElement("p"), { className: "banner bad", textContent })));
}

let events;
function listen() {
  events?.close();
  events = new EventSource("/events");
  events.onerror = () => markStale(true);
  events.addEventListener("faults", (event) => showFaults(JSON.parse(event.data)));
  events.onmessage = (event) => {
    latest = event.data;
    refresh();
  };
}

// Acting

function fieldsOf(form) {
  const sent = all("[name]", form).filter((field) => !("ifChanged" in field.dataset) || field.value !== field.defaultValue);
  const ticked = sent.filter((field) => field.type !== "checkbox" || field.checked);
  return Object.fromEntries(ticked.map((field) => [field.name, field.value]));
}

async function post(form) {
  const response = await fetch(form.dataset.post, {
    method: "POST",
    headers: { "content-type": "application/json", "x-holdgate-key": localStorage.getItem(KEY) ?? "" },
    body: JSON.stringify({ ...fieldsOf(form), shown: form.closest("[data-shown]")?.dataset.shown }),
  });
  const answer = await response.json();
  say(answer.message, !response.ok);
  if (answer.confirm) all(".second-step", form).forEach((step) => (step.hidden = false));
  if (answer.go) location.assign(answer.go);
  if (response.ok && form.dataset.post === "/logout") location.replace("/");
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.closest(".card") && page.matches(".settling, .stale")) {
    say("This page has just changed, or is out of date. Look again, then choose.", true);
  } else if (!form.dataset.sure || confirm(form.dataset.sure)) {
    post(form).catch(() => say("Holdgate did not answer, so this may not have been done.", true));
  }
});

function showPanel(card, name) {
  all("[data-panel]", card).forEach((button) => button.setAttribute("aria-expanded", button.dataset.panel === name));
  all(".panel", card).forEach((panel) => (panel.hidden = panel.dataset.name !== name));
  card.querySelector(".panel:not([hidden]) :is(textarea, input)")?.focus();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-panel]");
  if (button) showPanel(button.closest(".card"), button.ariaExpanded === "true" ? null : button.dataset.panel);
});

document.addEventListener("keydown", (event) => {
  const card = event.key === "Escape" && event.target.closest(".panel")?.closest(".card");
  if (!card) return;
  card.querySelector('[aria-expanded="true"]').focus();
  showPanel(card, null);
});

// A row of the activity log fetches its story when it is opened.
document.addEventListener("toggle", async ({ target: row }) => {
  if (!row.open || !row.dataset.load) return;
  const card = (await fetchPage(row.dataset.load)).querySelector(".card");
  row.querySelector(".card")?.remove();
  row.append(card);
}, true);

// Starting

const login = document.getElementById("login");
if (login) {
  localStorage.setItem(KEY, login.dataset.actionKey);
  location.replace(login.dataset.next);
} else if (page.dataset.head) {
  markFresh();
  listen();
  // A browser allows six connections to one host, and each tab would keep one. Tabs in the background let go.
  document.addEventListener("visibilitychange", () => (document.hidden ? events.close() : listen()));
}
