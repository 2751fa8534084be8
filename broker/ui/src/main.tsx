import { render } from "preact";
import { App } from "./App";

const exported = document.getElementById("recordings")?.textContent;
const root = document.body.appendChild(document.createElement("div"));
render(<App recordings={exported ? JSON.parse(exported).recordings : null} />, root);
