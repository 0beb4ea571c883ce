// Keeps the page current. The server streams a version, and the page fetches itself again whenever that changes.
//
// data-live  names a region that is merged with its fresh copy
// data-load  on a <details>, is the address of a page whose card it shows while it is open

import { all, element, parsePage } from "./dom.js";
import { merge } from "./merge.js";
import { refuseWhen, steadily } from "./steady.js";
import { typeset } from "./words.js";

const STALE_AFTER = 5000; // the server sends a heartbeat every 2 s
const BETWEEN_FETCHES = 100;
const RECHECK_FILES_AFTER = 15000; // a change to a held call's file voids its card, and changes no version

const page = document.body;
let events, goStale, refreshing;
let latest = page.dataset.head;
let fetchedAt = performance.now();
let isBehind = false;

export function stayCurrent() {
  markFresh();
  listen();
  // A browser allows six connections to one host, and each tab would keep one. Tabs in the background let go.
  document.addEventListener("visibilitychange", () => (document.hidden ? events.close() : listen()));
  document.addEventListener("toggle", ({ target }) => target.matches("[data-load][open]") && load(target).catch(markStale), true);
  for (const row of all("[data-load][open]")) load(row).catch(markStale); // opened before the script had started
}

function listen() {
  events?.close();
  events = new EventSource("/events");
  events.addEventListener("signed-out", leave);
  events.addEventListener("faults", (event) => showFaults(JSON.parse(event.data)));
  events.onmessage = (event) => {
    const mayBeVoid = document.querySelector("[data-shown]") && performance.now() - fetchedAt > RECHECK_FILES_AFTER;
    if (event.data !== latest || isBehind || mayBeVoid) refresh();
    else markFresh();
    latest = event.data;
  };
  events.onerror = async () => {
    markStale();
    if (events.readyState !== EventSource.CLOSED) return; // the browser tries again by itself
    await fetchPage(location.href).catch(markStale); // it was refused, perhaps because the login has ended
    setTimeout(() => document.hidden || listen(), STALE_AFTER);
  };
}

// The login has ended. The calls go at once, and the server answers the reload with its sign-in page.
export function leave() {
  events?.close();
  page.replaceChildren();
  document.title = "Holdgate";
  location.reload();
}

async function fetchPage(address) {
  const response = await fetch(address);
  if (response.status === 401) leave();
  if (!response.ok) throw new Error(response.statusText);
  const fresh = parsePage(await response.text());
  typeset(fresh);
  return fresh;
}

export function refresh() {
  isBehind = true;
  return (refreshing ??= catchUp().finally(() => (refreshing = null)));
}

async function catchUp() {
  try {
    while (isBehind) {
      isBehind = false;
      fetchedAt = performance.now();
      await show(await fetchPage(location.href));
      markFresh();
      if (isBehind) await new Promise((resolve) => setTimeout(resolve, BETWEEN_FETCHES));
    }
  } catch {
    isBehind = true; // so the next heartbeat tries again
    markStale();
  }
}

async function show(fresh) {
  const rows = all("[data-load][open]").map((row) => [row, row.dataset.version]);
  steadily(() => {
    const focused = document.activeElement;
    for (const region of all("[data-live]")) {
      merge(region, fresh.querySelector(`[data-live="${region.dataset.live}"]`) ?? element("div"));
    }
    if (document.activeElement !== focused) focused.focus({ preventScroll: true }); // moving an element blurs it
  });
  document.title = fresh.title;
  await Promise.all(rows.filter(([row, version]) => row.dataset.version !== version).map(([row]) => load(row)));
}

async function load(row) {
  const fresh = element("div");
  fresh.append((await fetchPage(row.dataset.load)).querySelector(".card"));
  steadily(() => {
    const loaded = row.querySelector(":scope > [data-local]") ?? row.appendChild(element("div"));
    loaded.dataset.local = "";
    merge(loaded, fresh);
  });
}

function showFaults(faults) {
  const fresh = element("div");
  fresh.append(...faults.map((textContent) => element("p", { className: "banner bad", textContent })));
  for (const banner of fresh.children) banner.dataset.prose = "";
  typeset(fresh);
  const region = document.getElementById("faults");
  if (region.textContent !== fresh.textContent) steadily(() => merge(region, fresh));
}

const isStale = () => page.classList.contains("stale");

function setStale(stale) {
  const banner = document.getElementById("stale");
  if (banner && stale !== isStale()) steadily(() => (banner.hidden = !page.classList.toggle("stale", stale)));
}

function markStale() {
  setStale(true);
}

function markFresh() {
  setStale(false);
  clearTimeout(goStale);
  goStale = setTimeout(markStale, STALE_AFTER);
}

// Pausing everything and signing out are outside <main>, and are always worth a try.
refuseWhen((control) => isStale() && control.closest("main") && "This page may be out of date, so nothing was done. Wait until it is back in touch with Holdgate.");
