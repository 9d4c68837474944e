// Where a scenario comes from: an example, or files that are dropped or pasted.

import { drop, open, openFiles, state, update } from "./store.js";
import { FileList, FilePicker, Problem, html, prose, submit } from "./view.js";

/** The flags of `import`, each with an example. */
const CHOICES = { chart: "4.0.1", profile: "prod", workload: "orders", gap: "60s", namespace: "shop/orders", group: "billing" };

export function openExample(name) {
  open({ name: `${name}.yaml`, text: state.start.examples.find((example) => example.name === name).text });
}

function paste({ name, text }, form) {
  drop([new File([text], name || "pasted")]);
  form.reset();
}

function changeFiles(files) {
  if (files.length > 0) openFiles(files);
  else update({ refused: null, files: state.refused ? state.files : [] });
}

function Imported() {
  const { scenario, form } = state;
  const assumed = (form?.fields ?? []).filter((field) => field.assumed);
  return html`<section class="imported">
    <h2>What was imported</h2>
    <p>Each value's comment names the file and line that it came from.</p>
    <pre>${scenario.text}</pre>
    ${scenario.remarks.length > 0 && html`<h2>What to check</h2><ul>${scenario.remarks.map((remark) => html`<li>${prose(remark)}</li>`)}</ul>`}
    <h2>What is assumed</h2>
    <ul>${assumed.map(({ path, assumed }) => html`<li><code>${path}</code>: ${assumed}</li>`)}</ul>
  </section>`;
}

export function Sources() {
  const { refused, scenario, choices } = state;
  const isImport = refused || scenario?.imported;
  const files = refused?.files ?? state.files;
  const choice = ([flag, example]) => html`<label class="field">--${flag}
    <input placeholder="such as ${example}" value=${choices[flag] ?? ""}
      onInput=${({ target }) => update({ choices: { ...choices, [flag]: target.value } })} />
  </label>`;
  return html`<div class="sources">
    <div class="drop">
      <p>Drop a scenario, or your Helm values, manifests, properties, metrics and logs. They stay on this machine.</p>
      <${FilePicker} label="Choose files" take=${drop} />
    </div>
    <details><summary>Paste a file</summary>
      <form onSubmit=${submit(paste)}>
        <textarea name="text" rows="6" required aria-label="The file's text" spellcheck=${false}></textarea>
        <div class="row"><input name="name" placeholder="Its name, such as values.yaml" aria-label="The file's name" /><button>Add file</button></div>
      </form>
    </details>
    <${Problem} problem=${refused?.problem} />
    ${isImport
      ? html`<${FileList} files=${files} change=${changeFiles} />
        <details open=${Boolean(refused)}><summary>Import options</summary>
          <form onSubmit=${submit(() => openFiles(files))}>${Object.entries(CHOICES).map(choice)}<button>Import again</button></form>
        </details>`
      : html`<ul class="files">${files.map(({ name }) => html`<li><code>${name}</code></li>`)}</ul>`}
    ${scenario?.imported && !refused && html`<${Imported} />`}
  </div>`;
}

/** An example opens with the question that it answers. */
function question(text) {
  const comment = text.match(/^(# .*\n)+/)?.[0] ?? "";
  return comment.replace(/^# /gm, "").replace(/\s+/g, " ").split(/(?<=[.?]) /)[0];
}

export function Welcome() {
  return html`<main class="welcome">
    <h1>What will your rollout cost?</h1>
    <h2>Start from your own files</h2>
    <${Sources} />
    <h2>Or from an example</h2>
    <ul class="examples">
      ${state.start.examples.map(({ name, text }) => html`<li>
        <button type="button" onClick=${() => openExample(name)}><b>${name}</b> <span class="quiet">${prose(question(text))}</span></button>
      </li>`)}
    </ul>
  </main>`;
}
