import { render } from "preact";
import { App } from "./App";
import { restoreTheme } from "./theme";

restoreTheme();
const exported = document.getElementById("recordings")?.textContent;
const root = document.body.appendChild(document.createElement("div"));
render(<App exported={exported ? JSON.parse(exported) : null} />, root);
