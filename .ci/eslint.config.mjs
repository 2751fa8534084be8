import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
  // The page's tests evaluate functions in a browser.
  { files: ["tests/suites/page/browser/**"], languageOptions: { globals: globals.browser } },
];
