// Light or dark. The system decides until the user does.

const { style } = document.documentElement;

export function restoreTheme() {
  style.colorScheme = localStorage.getItem("theme") ?? "";
}

export function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (style.colorScheme || system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem("theme");
  else localStorage.setItem("theme", next);
  restoreTheme();
}
