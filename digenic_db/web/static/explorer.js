// What every page of the explorer does: the search box, and the parts that load after the page.
import { addCompletion } from "./completion.js";

// The cookie holds the token from here on, so keep it out of bookmarks and copied addresses.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

const search = document.getElementById("search");
addCompletion(search, "/completions", ({ value }) => {
  search.value = value;
  search.form.requestSubmit();
});

// A one-line box would join the lines of a pasted column without a separator.
search.onpaste = (event) => {
  event.preventDefault();
  const text = event.clipboardData.getData("text").trim().replaceAll(/\s*[\r\n\t]\s*/g, " ");
  search.setRangeText(text, search.selectionStart, search.selectionEnd, "end");
};

async function loadFragment(container) {
  const response = await fetch(container.dataset.fragment);
  const html = await response.text();
  if (response.ok) {
    container.replaceChildren(document.createRange().createContextualFragment(html)); // This runs its scripts.
    return;
  }
  container.replaceChildren(new DOMParser().parseFromString(html, "text/html").querySelector(".error") ?? html);
}

document.querySelectorAll("[data-fragment]").forEach(loadFragment);
