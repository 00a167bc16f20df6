// Shows the view that the address names, so that Back, reloading and links all work, and takes dropped files.

import { call } from "./api.js";
import { comparisonView, forgetModel, modelView, renewNames } from "./articles.js";
import { byId, element, fill, focusOn } from "./dom.js";
import { libraryView } from "./library.js";
import { importModel, isSavedModel } from "./manage.js";
import { notice } from "./notices.js";
import { resume, useFile } from "./setup.js";

const view = byId("view");
let turn = 0;

/** The view for the address, or null for the training view, which is always in the page. */
function viewFor([area, reference, tab]) {
  if (area === "models" && reference) return modelView(reference, tab, refresh);
  forgetModel();
  if (area === "models") return libraryView(refresh);
  return area === "compare" ? comparisonView(reference) : null;
}

function failure(error) {
  const back = element("p", {}, element("a", { href: "#/models" }, "See all models"));
  return element("div", { class: "stack" }, element("h1", {}, "This cannot be shown"), notice(error, route), back);
}

async function route() {
  const own = ++turn;
  const coming = viewFor(location.hash.split("/").slice(1));
  byId("train").hidden = coming !== null;
  const [train, models] = document.querySelectorAll(".masthead nav a");
  [train.ariaCurrent, models.ariaCurrent] = coming ? [null, "page"] : ["page", null];

  // A view that is at hand arrives before this fires, and nothing flickers.
  const timer = setTimeout(
    () => own === turn && fill(view, element("p", { class: "waiting", role: "status" }, "One moment…")),
  );
  const shown = await coming?.catch(failure);
  clearTimeout(timer);
  if (own !== turn || shown === view.firstChild) return;
  fill(view, shown);
  const heading = shown?.querySelector("h1");
  document.title = heading ? `${heading.textContent} · fitline` : "fitline";
  scrollTo(0, 0);
  if (heading) focusOn(heading, { preventScroll: true });
}

/** Shows a view afresh, after the models or their names have changed. */
function refresh(hash = location.hash) {
  forgetModel();
  if (hash === location.hash) route();
  else location.hash = hash;
}

/** A job has added a model, and may have moved a name. */
async function catchUp() {
  if (location.hash !== "#/models") return renewNames();
  const own = turn;
  const list = await libraryView(refresh);
  if (own !== turn) return;
  const ticking = document.activeElement.matches(".models input") && document.activeElement.value;
  fill(view, list);
  if (ticking) list.querySelector(`input[value="${ticking}"]`)?.focus({ preventScroll: true });
}

/** A saved model is imported. A table goes to the view's card for files if it has one, or else starts a training. */
async function takeDrop(event) {
  document.body.classList.toggle("dragging", event.type === "dragover" && event.dataTransfer.types.includes("Files"));
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  const [file] = event.type === "drop" ? event.dataTransfer.files : [];
  if (!file) return;
  const card = [...view.querySelectorAll(".takes-files")].find((each) => each.checkVisibility());
  if (await isSavedModel(file)) importModel(file);
  else if (card) card.dispatchEvent(new CustomEvent("filedrop", { detail: file }));
  else useFile(file);
}

for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, takeDrop);
addEventListener("hashchange", route);
addEventListener("trained", () => catchUp().catch(() => {})); // what is on show stays, as it would have
route();
resume();
// Asks for the key now, rather than after a large file has been sent and refused. Any failure will show again then.
call("names").catch(() => {});
