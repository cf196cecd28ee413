// Polls the current page while its <main> has the data-refresh attribute. Every page also works without this script.
const MIN_POLL_INTERVAL_MS = 2000;
// The interval is at least this multiple of the last refresh's duration, which bounds the load of a large campaign.
const POLL_INTERVAL_FACTOR = 4;
const TAB_STOP_SELECTOR = "a:not([tabindex]), input, button, summary";

const statusIndicator = document.querySelector(".refresh-status");
const getMain = () => document.querySelector("main");
const isUserInteracting = () => !getSelection().isCollapsed || document.activeElement.matches("[type=search]");
let lastServedHtml = getMain().outerHTML;

// Replaces <main>, and preserves the expanded sections, the selected checkboxes and the focus.
function replaceMain(newMain) {
  const oldMain = getMain();
  const oldSections = oldMain.querySelectorAll("details");
  const checkedValues = new Set([...oldMain.querySelectorAll(":checked")].map((checkbox) => checkbox.value));
  const focusIndex = [...oldMain.querySelectorAll(TAB_STOP_SELECTOR)].indexOf(document.activeElement);
  newMain.querySelectorAll("details").forEach((section, index) => {
    section.open = oldSections[index]?.open ?? section.open;
  });
  for (const checkbox of newMain.querySelectorAll("[type=checkbox]")) {
    checkbox.checked = checkedValues.has(checkbox.value);
  }
  oldMain.replaceWith(newMain);
  newMain.querySelectorAll(TAB_STOP_SELECTOR)[focusIndex]?.focus({ preventScroll: true });
}

function setStatus(state, message) {
  statusIndicator.dataset.state = state;
  // A screen reader announces every assignment to a live region, even of the same text.
  if (statusIndicator.textContent !== message) statusIndicator.textContent = message;
}

async function refreshPage() {
  const response = await fetch(location.href);
  const newMain = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  if (!response.ok) return setStatus("stale", `Out of date: ${newMain.querySelector(".notice").textContent}`);
  if (isUserInteracting()) return;
  if (newMain.outerHTML !== lastServedHtml) {
    lastServedHtml = newMain.outerHTML;
    replaceMain(newMain);
  }
  setStatus("live", "Live");
}

async function pollPage() {
  setStatus("live", "Live");
  let intervalMs = MIN_POLL_INTERVAL_MS;
  while (getMain().hasAttribute("data-refresh")) {
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (document.hidden) continue;
    const startTime = performance.now();
    if (isUserInteracting()) setStatus("paused", "Paused while you select or type");
    else await refreshPage().catch(() => setStatus("stale", "Out of date: the dashboard server is not responding"));
    intervalMs = Math.max(MIN_POLL_INTERVAL_MS, POLL_INTERVAL_FACTOR * (performance.now() - startTime));
  }
  setStatus("", "");
}

pollPage();
