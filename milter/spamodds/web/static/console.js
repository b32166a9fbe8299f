// Conveniences only: every page works without this.
"use strict";

// The attribute autofocus would scroll the menu and the last notice out of sight.
const keyed = document.querySelector("[data-keys]");
keyed?.focus({ preventScroll: true });

// A key presses the button that names it. A key that is held down must not label a run of messages.
keyed?.closest("main").addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const controls = [...document.querySelectorAll("[data-key]")];
  controls.find((control) => control.dataset.key === event.key.toLowerCase())?.click();
});

// A second click or key, before the next page has come, would send the form again.
let isSent = false;
addEventListener("pageshow", () => (isSent = false));
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (isSent) event.preventDefault();
  isSent = true;
  setTimeout(() => (isSent = false), 5000);
});

for (const input of document.querySelectorAll("[data-max-bytes]")) {
  input.addEventListener("change", () => {
    input.setCustomValidity(input.files[0]?.size > input.dataset.maxBytes ? input.dataset.tooLarge : "");
    input.reportValidity();
  });
}

// A section that was not ready in time is taken from its own page.
for (const section of document.querySelectorAll("[data-load]")) {
  fetch(section.dataset.load).then(async (response) => {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    section.replaceWith(page.getElementById(section.id) ?? section);
  });
}
