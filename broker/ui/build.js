// Prints the whole page as one HTML file. `npm run build` saves it as page.html.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { stdout } from "node:process";
import { buildSync } from "esbuild";

function bundle(entry) {
  const options = { bundle: true, minify: true, write: false, lineLimit: 400 };
  const target = ["chrome123", "firefox121", "safari17.5"];
  return buildSync({ entryPoints: [entry], target, ...options }).outputFiles[0].text;
}

const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const script = bundle("src/main.tsx");
const style = bundle("src/styles/index.css");
const icon = encodeURIComponent(readFileSync("src/icon.svg", "utf8").trim());
const policy = [
  "default-src 'none'",
  `script-src ${hash(script)}`,
  `style-src ${hash(style)}`,
  "img-src data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
];

stdout.write(`<!doctype html>
<!-- Generated from fencepost's broker/ui/src. It includes Preact:

${readFileSync("node_modules/preact/LICENSE", "utf8")}-->
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fencepost</title>
<link rel="icon" href="data:image/svg+xml,${icon}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<script id="recordings" type="application/json"></script>
<script>${script}</script>
</body>
</html>
`);
