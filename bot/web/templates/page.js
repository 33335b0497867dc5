"use strict";
const REFRESH_MS = 4000;

// A link to a build's logs opens the folds around them.
function reveal() {
  const target = location.hash && document.getElementById(location.hash.slice(1));
  if (!target) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
}

async function copy(button) {
  const code = button.nextElementSibling;
  let copied = true;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // Browsers keep the clipboard from a page that is served without TLS.
    getSelection().selectAllChildren(code);
    copied = document.execCommand("copy");
  }
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function keyOf(node) {
  return `${node.nodeName} ${node.id ?? ""} ${node.classList?.[0] ?? ""}`;
}

// Changes only what differs, so that folds, scrolling and the selection stay. False if selected text had to wait.
function merge(old, fresh) {
  if (old.isEqualNode(fresh) || old.nodeName === "BUTTON") return true;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (isSelected(old)) return false;
    old.data = fresh.data;
    return true;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  let whole = true;
  let next = old.firstChild;
  const removeUpTo = (end) => {
    while (next !== end) {
      const gone = next;
      next = next.nextSibling;
      if (isSelected(gone)) whole = false;
      else gone.remove();
    }
  };
  const children = [...fresh.childNodes];
  const ids = new Set(children.map((child) => child.id).filter(Boolean));
  for (const child of children) {
    // A node with an id is never passed over for one without.
    let match = next;
    while (match && keyOf(match) !== keyOf(child)) match = ids.has(match.id) ? null : match.nextSibling;
    if (child.nodeType !== Node.ELEMENT_NODE && match !== next) match = null;
    const moved = !match && child.id && [...old.children].find((each) => each.id === child.id);
    if (match) {
      removeUpTo(match);
      next = match.nextSibling;
    } else old.insertBefore(moved || child, next);
    if ((match || moved) && !merge(match || moved, child)) whole = false;
  }
  removeUpTo(null);
  return whole;
}

async function refresh() {
  let again = true;
  try {
    if (document.hidden) return;
    const answer = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(30000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    const live = fresh.querySelector("[data-live]");
    document.title = fresh.title;
    const merged = ["top", "report", "bottom"].map((id) => merge(document.getElementById(id), fresh.getElementById(id)));
    again = live || merged.includes(false);
    document.getElementById("connection").hidden = true;
  } catch {
    document.getElementById("connection").hidden = false;
  } finally {
    if (again) setTimeout(refresh, REFRESH_MS);
  }
}

addEventListener("click", (event) => {
  if (event.target.matches("button.copy")) copy(event.target);
  else if (event.target.closest("a")?.getAttribute("href") === location.hash) reveal();
});
addEventListener("hashchange", reveal);
reveal();
if (document.querySelector("[data-live]")) setTimeout(refresh, REFRESH_MS);
