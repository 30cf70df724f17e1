// SPDX-License-Identifier: GPL-2.0
// NODE_PATH must lead to ESLint's packages. Undefined names are left to the type checker.
const { recommended } = require("@eslint/js").configs;

module.exports = [{
  files: ["**/*.js"],
  rules: {
    ...recommended.rules,
    "no-undef": "off",
    "eqeqeq": "error",
    "no-shadow": "error",
    "no-var": "error",
    "prefer-const": "error",
    "max-len": ["error", 100],
    "semi": "error",
  },
}];
