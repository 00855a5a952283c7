// Uploading a case, following its progress, and marking its candidates.
import { addCompletion } from "./completion.js";

const POLL_MILLISECONDS = 100;
const form = document.getElementById("case-form");
const terms = document.getElementById("terms");
const phenotype = document.getElementById("phenotype");
const caseData = document.getElementById("case")?.dataset;
const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

function showProgress(text, fraction) {
  const progress = Object.assign(document.getElementById("progress"), { hidden: false });
  progress.lastElementChild.textContent = text;
  if (fraction === undefined) progress.firstElementChild.removeAttribute("value");
  else progress.firstElementChild.value = fraction;
}

function showError(text) {
  document.getElementById("progress").hidden = true;
  Object.assign(document.getElementById("request-error"), { hidden: false, textContent: text }).scrollIntoView({ block: "nearest" });
}

function addTerm({ value, label }) {
  const prefix = document.getElementById("phenotype-absent").checked ? "no " : "";
  for (const input of terms.querySelectorAll("input")) if (input.value.endsWith(value)) input.parentNode.remove();
  terms.appendChild(createElement("li")).append(
    createElement("input", { type: "hidden", name: "hpo", value: prefix + value }),
    createElement("button", { type: "button", textContent: prefix + label, ariaLabel: `Remove ${prefix}${label}` }),
  );
  phenotype.value = "";
  phenotype.setCustomValidity("");
}

async function waitForResult(path) {
  for (;;) {
    const { state, seconds } = await (await fetch(`${path}/status`)).json();
    if (state === "done" || state === "failed") break;
    showProgress(`${state === "waiting" ? "Waiting for another case" : "Screening"}: ${seconds.toFixed(0)} s`);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
  if (path === location.pathname) location.reload();
  else location.assign(path);
}

// XMLHttpRequest, because fetch does not report an upload's progress.
function submitForm(event) {
  event.preventDefault();
  const body = new FormData(form);
  const byteCount = body.values().reduce((sum, value) => sum + (value.size ?? 0), 0);
  if (byteCount > form.dataset.maxBytes) return showError(`The files are over the limit of ${form.dataset.maxBytes / 2 ** 30} GB.`);
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => showProgress("Uploading", loaded / total);
  request.onerror = reportStopped;
  request.onload = () => {
    if (request.status === 200) return waitForResult(new URL(request.responseURL).pathname).catch(reportStopped);
    showError(new DOMParser().parseFromString(request.responseText, "text/html").querySelector(".error")?.textContent ?? request.responseText);
  };
  request.open("POST", form.action);
  request.send(body);
  document.getElementById("request-error").hidden = true;
  showProgress("Uploading");
}

function reportStopped() {
  showError("The explorer did not answer, so this was not saved. Is it still running?");
}

// Saves are chained, so that they arrive in order, and the report waits for the last.
let pendingSave = Promise.resolve();

function addMarkControls(row) {
  const candidate = row.dataset.candidate;
  const name = candidate.split("/").slice(1).join(" and ");
  const mark = row.querySelector(".review-mark");
  const star = createElement("button", { type: "button", ariaLabel: `Star ${name}` });
  const note = createElement("textarea", { rows: 1, maxLength: 10000, placeholder: "Note", ariaLabel: `Note on ${name}` });
  const setStarred = (isStarred) => Object.assign(star, { ariaPressed: isStarred, textContent: isStarred ? "★" : "☆" });
  const saveMark = () => {
    const body = JSON.stringify({ candidate, starred: star.ariaPressed === "true", note: note.value });
    const options = { method: "PUT", headers: { "Content-Type": "application/json" }, body, keepalive: true };
    pendingSave = pendingSave.then(() => fetch(`${caseData.path}/marks`, options)).then(({ ok }) => ok || reportStopped(), reportStopped);
  };
  setStarred(Boolean(mark.querySelector(".star")));
  note.value = mark.querySelector(".review-note")?.textContent ?? "";
  star.onclick = () => {
    setStarred(star.ariaPressed !== "true");
    saveMark();
  };
  note.oninput = saveMark;
  mark.replaceChildren(star, note);
}

addCompletion(phenotype, "/hpo-completions", addTerm, { chooseFirstOnEnter: true });
// Text that was typed but not chosen must not be dropped in silence.
phenotype.addEventListener("input", () => phenotype.setCustomValidity(phenotype.value.trim() && "Choose a term from the list, or clear this box."));
terms.onclick = ({ target }) => target.closest("button")?.parentNode.remove();
form.onsubmit = submitForm;
if (caseData?.state === "waiting" || caseData?.state === "screening") waitForResult(caseData.path).catch(reportStopped);
document.querySelectorAll("[data-candidate]").forEach(addMarkControls);
document.getElementById("save-report")?.addEventListener("click", async (event) => {
  event.preventDefault();
  await pendingSave;
  createElement("a", { href: event.target.href, download: "" }).click();
});
