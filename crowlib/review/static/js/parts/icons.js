// Line icons on a grid of 24 units.

const SVG = "http://www.w3.org/2000/svg";
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  aside: `${circle(12, 12, 8.5)}M6 6l12 12`,
  back: "M15 5l-7 7 7 7",
  check: "M5 12.5l4.5 4.5L19 7.5",
  classes: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  close: "M6 6l12 12M18 6L6 18",
  counts: "M4 4v16M4 7h13M4 12h8M4 17h16",
  enlarge: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
  export: "M12 15V4M8 8l4-4 4 4M5 13v7h14v-7",
  history: `${circle(12, 12, 8.5)}M12 7.5V12l3 2`,
  keys: "M3 6.5h18v11H3zM7 10.5h.01M12 10.5h.01M17 10.5h.01M8 14h8",
  merge: `${circle(9, 12, 6)}${circle(15, 12, 6)}`,
  move: "M4 12h15M13 6l6 6-6 6",
  name: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  next: "M9 5l7 7-7 7",
  picture: `M4 5h16v14H4zM4 16l5-5 8 8${circle(15.5, 9.5, 1)}`,
  plus: "M12 5v14M5 12h14",
  question: `${circle(12, 12, 8.5)}M9.5 9.7a2.5 2.5 0 1 1 3.6 2.2c-.7.4-1.1.8-1.1 1.6M12 16.5h.01`,
  refresh: "M19.5 9A8 8 0 1 0 20 13.5M20 4v5h-5",
  search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  split: "M12 3v18M8 7H4v10h4M16 7h4v10h-4",
  spot: `${circle(12, 12, 8.5)}M8.5 12.2l2.5 2.5 4.5-5`,
  swap: "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
  theme: "M20 14.5A8.3 8.3 0 0 1 9.5 4 8.3 8.3 0 1 0 20 14.5z",
  undo: "M9 5L4 10l5 5M4 10h11a4.5 4.5 0 0 1 0 9h-3",
  warning: "M12 4l9 16H3zM12 10.5v4M12 17.3h.01",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
