import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  // The page runs in a browser, and so do the functions that its tests evaluate there.
  { files: ["broker/ui/**", "tests/page/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["broker/ui/**"], languageOptions: { globals: globals.node } },
];
