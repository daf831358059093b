// Start the app: load the project, and show the view that the address names.

import { fill } from "./core/dom.js";
import { ignoreRepeats } from "./core/repeats.js";
import { startRouter } from "./core/router.js";
import { start } from "./core/store.js";
import { mountShell } from "./parts/shell.js";
import { failed } from "./parts/states.js";
import { restoreTheme } from "./parts/theme.js";
import { changedView } from "./views/changed.js";
import { checkView } from "./views/check.js";
import { classView } from "./views/class.js";
import { compareView } from "./views/compare.js";
import { countsView } from "./views/counts.js";
import { exportView } from "./views/export.js";
import { historyView } from "./views/history.js";
import { homeView } from "./views/home.js";
import { moveView } from "./views/move.js";
import { pairsView } from "./views/pairs.js";
import { questionsView } from "./views/questions.js";
import { searchView } from "./views/search.js";

restoreTheme();
ignoreRepeats();
try {
  await start();
  mountShell();
  await startRouter({
    "": homeView,
    changed: changedView,
    check: checkView,
    class: classView,
    compare: compareView,
    counts: countsView,
    export: exportView,
    history: historyView,
    move: moveView,
    pairs: pairsView,
    questions: questionsView,
    search: searchView,
  });
} catch (error) {
  fill(
    document.querySelector("main"),
    failed(error, () => location.reload()),
  );
}
