import typescript from "typescript-eslint";

export default [
  ...typescript.configs.strict,
  {
    rules: {
      eqeqeq: ["error", "smart"],
      // Keys, values, ids and prose must stay text.
      "no-restricted-syntax": ["error", "JSXAttribute[name.name='dangerouslySetInnerHTML']"],
    },
  },
];
