// The two ways to edit a scenario: controls, and its YAML.

import { addVariant, chooseVariant, removeVariant, setField, state, typeText, update } from "./store.js";
import { Problem, html, prose, submit } from "./view.js";

const GROUPS = ["Size", "Traffic", "Strategy", "Timeouts", "Timings", "Simulation"];

/** A path without the blocks that its group makes plain. */
function title(path) {
  const short = path.replace(/^(pulsar|kafka|kubernetes|tiers)\.((consumer|conf|timing|namespaces|topics)\b\.?)?/, "");
  return short.replace(/^\[(.*)\]\./, "$1: ");
}

function note({ origin, assumed, is_own }) {
  if (is_own) return html`<b class="good">Set by this variant. </b>`;
  if (assumed) return html`<b class="caution">Assumed. </b>`;
  return origin && !origin.startsWith(`${state.scenario.name}:`) && html`<b>From ${origin}. </b>`;
}

function Field({ field, named }) {
  const { path, choices = [], help = "" } = field;
  const value = state.drafts[path] ?? field.value ?? "";
  const mistake = state.mistake?.path === path ? state.mistake : null;
  const common = {
    id: `field-${path}`,
    name: path,
    value,
    "aria-invalid": Boolean(mistake),
    "aria-describedby": `help-${path}`,
    onInput: ({ target }) => setField(path, target.value),
  };
  const options = [...new Set(["", ...choices, value])];
  return html`<div class="field">
    <label for=${common.id} title=${path}>${named ? path : title(path)}</label>
    ${choices.length > 0
      ? html`<select ...${common}>${options.map((option) => html`<option value=${option}>${option || "default"}</option>`)}</select>`
      : html`<input ...${common} placeholder=${field.assumed ?? "default"} spellcheck=${false} autocomplete="off" autocapitalize="off" />`}
    <${Problem} problem=${mistake} placed=${false} />
    <small id="help-${path}">${note(field)}${prose(help)}</small>
  </div>`;
}

function Variants() {
  const add = submit(({ name }, form) => {
    addVariant(name.trim(), state.variant);
    form.reset();
  });
  return html`<div class="variants">
    <div class="row">
      <label for="variant">Edit</label>
      <select id="variant" value=${state.variant} onChange=${({ target }) => chooseVariant(target.value)}>
        ${state.form.variants.map((name) => html`<option value=${name}>${name === "base" ? "base (today)" : name}</option>`)}
      </select>
      <button type="button" disabled=${state.variant === "base"} onClick=${() => removeVariant(state.variant)}>Remove</button>
    </div>
    <form class="row" onSubmit=${add}>
      <input name="name" required placeholder="Name of a new variant" aria-label="Name of a new variant" autocomplete="off" />
      <button>Add variant</button>
    </form>
  </div>`;
}

function found(fields, search) {
  const words = search.toLowerCase().split(/\s+/);
  const fits = ({ path, help }) => words.every((word) => `${path} ${help}`.toLowerCase().includes(word));
  const known = fields.filter(fits);
  const isPath = /^\w+(\.\S+)+$/.test(search) && !fields.some(({ path }) => path === search);
  return isPath ? [...known, { path: search, help: "Any other setting, by its whole path." }] : known;
}

export function Controls() {
  const { form, mistake } = state;
  const search = state.search.trim();
  const group = (field) => field.group ?? (field.is_own ? "Also set by this variant" : null);
  const shown = !form ? [] : search ? found(form.fields, search) : form.fields.filter(group);
  const list = (fields, named) => fields.map((field) => html`<${Field} key=${field.path} field=${field} named=${named} />`);
  const section = (name) => {
    const fields = shown.filter((field) => group(field) === name);
    return fields.length > 0 && html`<fieldset key=${name}><legend>${name}</legend>${list(fields, !GROUPS.includes(name))}</fieldset>`;
  };
  const isElsewhere = mistake && !shown.some(({ path }) => path === mistake.path);
  return html`
    ${isElsewhere && html`<div>
      <${Problem} problem=${mistake} />
      <button type="button" onClick=${() => update({ pane: "yaml" })}>Show the YAML</button>
    </div>`}
    ${form && html`<div>
      <${Variants} />
      <input type="search" placeholder="Find among all ${form.fields.length} settings" aria-label="Find a setting"
        value=${state.search} onInput=${({ target }) => update({ search: target.value })} />
      ${search ? list(shown, true) : ["Also set by this variant", ...GROUPS].map(section)}
      ${shown.length === 0 && html`<p class="quiet">No setting has those words. Type a whole path to set any other.</p>`}
    </div>`}`;
}

export function Yaml() {
  const { scenario: { text }, mistake } = state;
  const lines = text.split("\n");
  const numbers = lines.map((_, index) => index + 1).join("\n");
  const line = mistake?.line && Math.min(mistake.line, lines.length);
  const widest = lines.reduce((most, { length }) => Math.max(most, length), 0);
  return html`<div class="yaml">
    <${Problem} problem=${line ? null : mistake} />
    <div class="sheet" style=${{ "--lines": lines.length, "--widest": widest, "--line": line }}>
      <pre aria-hidden="true">${numbers}</pre>
      <textarea aria-label="The scenario's YAML" aria-invalid=${Boolean(mistake)} aria-describedby="mistake" wrap="off"
        spellcheck=${false} autocapitalize="off" value=${text} onInput=${({ target }) => typeText(target.value)}></textarea>
      ${line && html`<div class="marker"><${Problem} id="mistake" problem=${mistake} /></div>`}
    </div>
  </div>`;
}
