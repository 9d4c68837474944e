// The frame of the page: the scenario on one side, and its results on the other.

import { download } from "./api.js";
import { Controls, Yaml } from "./controls.js";
import { Results, dropObserved } from "./results.js";
import { Sources, Welcome, openExample } from "./sources.js";
import { begin, drop, open, state, undo, update } from "./store.js";
import { render } from "./vendor/preact.js";
import { Tabs, html, prose } from "./view.js";

const PANES = { controls: Controls, yaml: Yaml, files: Sources };
const TITLES = { controls: "Controls", yaml: "YAML", files: "Files" };

function Header() {
  const { start, scenario, history } = state;
  const choose = ({ target }) => (target.value === "/" ? open(start.given) : openExample(target.value));
  return html`<header class="top">
    <b>rollcast</b><span class="quiet">${scenario?.name}</span>
    ${scenario && html`
      <select aria-label="Open another scenario" value="" onChange=${choose}>
        <option value="" disabled>Open…</option>
        ${start?.given && html`<option value="/">${start.given.name}, as it was</option>`}
        ${start?.examples.map(({ name }) => html`<option>${name}</option>`)}
      </select>
      <button type="button" disabled=${history.length === 0} onClick=${undo}>Undo</button>
      <button type="button" onClick=${() => download(scenario.name, scenario.text)}>Save</button>`}
  </header>`;
}

function Workbench() {
  const Pane = PANES[state.pane];
  return html`<div class="bench">
    <aside aria-label="The scenario">
      <${Tabs} label="Ways to edit" titles=${TITLES} chosen=${state.pane} choose=${(pane) => update({ pane })} />
      <div class="pane" key=${state.pane}><${Pane} /></div>
    </aside>
    <${Results} />
  </div>`;
}

function App() {
  const { scenario, start, notice } = state;
  return html`<${Header} />
    ${scenario ? html`<${Workbench} />` : start && html`<${Welcome} />`}
    ${notice && html`<div class="notice" role="alert">
      <span>${prose(notice)}</span><button type="button" onClick=${() => update({ notice: "" })}>Close</button>
    </div>`}`;
}

function take(event, transfer) {
  if (transfer.files.length === 0) return;
  event.preventDefault();
  (state.scenario && state.job === "observe" ? dropObserved : drop)([...transfer.files]);
}

addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => take(event, event.dataTransfer));
addEventListener("paste", (event) => take(event, event.clipboardData));
begin(() => render(html`<${App} />`, document.querySelector("#app")));
