// What all parts of the page draw with. Preact sets text as text, never as markup.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export const html = htm.bind(h);

/** What stands between backticks is code. */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}

function sentence(text) {
  // A path keeps its case.
  const capitalised = text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  return prose(`${capitalised}${/[.?]$/.test(text) ? "" : "."} `);
}

export function Problem({ problem, placed = true, id }) {
  if (!problem) return null;
  const { message, hint, place } = problem;
  return html`<p class="problem" role="alert" id=${id}>
    ${placed && place && html`<b>${place}: </b>`}${sentence(message)}${hint && sentence(hint)}
  </p>`;
}

export function Tabs({ label, titles, chosen, choose }) {
  return html`<nav class="tabs" aria-label=${label}>
    ${Object.entries(titles).map(([key, title]) =>
      html`<button type="button" aria-pressed=${key === chosen} onClick=${() => choose(key)}>${title}</button>`)}
  </nav>`;
}

/** A handler that keeps a form on the page. */
export function submit(handle) {
  return (event) => {
    event.preventDefault();
    handle(Object.fromEntries(new FormData(event.target)), event.target);
  };
}

export function FilePicker({ label, take }) {
  const picked = ({ target }) => {
    take([...target.files]);
    target.value = "";
  };
  return html`<label class="picker">${label}<input type="file" multiple onChange=${picked} /></label>`;
}

export function FileList({ files, change }) {
  return html`<ul class="files">
    ${files.map((file) => html`<li>
      <code>${file.name}</code>
      <button type="button" aria-label="Remove ${file.name}" onClick=${() => change(files.filter((other) => other !== file))}>Remove</button>
    </li>`)}
  </ul>`;
}
