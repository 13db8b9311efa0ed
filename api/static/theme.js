// Runs before the first paint, so that a chosen theme never flashes the other.
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-theme-switch]")) return;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
});
