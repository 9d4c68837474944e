// The jobs, and the review that each gives.

import { download } from "./api.js";
import { startReplay } from "./replay.js";
import {
  FIRST_LOOK_RUNS, addVariant, attachments, chooseJob, isCurrent, isOfTheseInputs, run, state, stop, update, withDropped,
} from "./store.js";
import { Component } from "./vendor/preact.js";
import { FileList, FilePicker, Problem, Tabs, html, submit } from "./view.js";

const TITLES = { compare: "Forecast", fixes: "Fixes", sweep: "Sweep", plan: "Plan", observe: "Observed" };

function button(text, click) {
  return Object.assign(document.createElement("button"), { type: "button", textContent: text, onclick: click });
}

/** The page that `--html` writes, whose markup the server has escaped. */
class Review extends Component {
  shouldComponentUpdate({ page }) {
    return page !== this.props.page;
  }

  componentDidMount() {
    this.componentDidUpdate();
  }

  componentDidUpdate() {
    const review = new DOMParser().parseFromString(this.props.page, "text/html").querySelector(".review");
    this.root.replaceChildren(review);
    startReplay(review);
    for (const place of review.querySelectorAll("[data-fix]")) {
      const { variant, title, changes } = JSON.parse(place.dataset.fix);
      const name = title.toLowerCase().match(/[a-z0-9]+/g)?.slice(0, 5).join("-") ?? "fix";
      place.append(button("Apply as a variant", () => addVariant(name, variant, changes)));
      place.hidden = false;
    }
  }

  render() {
    return html`<div ref=${(root) => (this.root = root ?? this.root)}></div>`;
  }
}

function Sweep() {
  const change = (index, key) => ({ target }) =>
    update({ axes: state.axes.with(index, { ...state.axes[index], [key]: target.value }) });
  const axis = ({ path, values }, index) => html`<div class="row">
    <input list="paths" required=${index === 0} value=${path} onInput=${change(index, "path")}
      aria-label="Setting ${index + 1}" placeholder=${index === 0 ? "A setting to vary" : "A second setting, if any"} />
    <input required=${Boolean(path)} value=${values} onInput=${change(index, "values")}
      aria-label="Values ${index + 1}" placeholder="30,60,120 or 30..300:30" />
  </div>`;
  return html`<form class="job" onSubmit=${submit(run)}>
    <p>Try every variant at each value of one or two settings.</p>
    ${state.axes.map(axis)}
    <button class="primary" disabled=${Boolean(state.mistake)}>Run the sweep</button>
  </form>`;
}

function Plan() {
  return html`<form class="job" onSubmit=${submit(run)}>
    <p>Search for the best way to roll out <b>${state.variant}</b>, and for the steps that ship it safely.</p>
    <div class="row">
      <input list="paths" value=${state.keep} onInput=${({ target }) => update({ keep: target.value })}
        aria-label="Settings to keep" placeholder="Settings that must not change, if any" />
    </div>
    <button class="primary" disabled=${Boolean(state.mistake)}>Find a plan</button>
  </form>`;
}

export async function dropObserved(dropped) {
  const observed = await withDropped(state.observed, dropped);
  if (!observed) return;
  update({ observed });
  run();
}

function Observe() {
  return html`<form class="job" onSubmit=${submit(run)}>
    <p>Drop the pod watch and the logs of a real rollout, to set it beside the forecast of <b>${state.variant}</b>.</p>
    <${FileList} files=${state.observed} change=${(observed) => update({ observed })} />
    <div class="row">
      <${FilePicker} label="Choose logs" take=${dropObserved} />
      <button class="primary" disabled=${Boolean(state.mistake) || state.observed.length === 0}>Score the rollout</button>
    </div>
  </form>`;
}

function Fixes() {
  return html`<p class="job">The findings of <b>${state.variant}</b>, with the fixes that help when simulated.</p>`;
}

const FORMS = { fixes: Fixes, sweep: Sweep, plan: Plan, observe: Observe };

function Status() {
  const { job, running, results, mistake } = state;
  const [done, all] = running?.progress ?? [];
  const isStale = results[job]?.outcome && !isCurrent(job);
  const counts = all ? `${done.toLocaleString("en")} of ${all.toLocaleString("en")} runs` : "Simulating…";
  const staleness = mistake ? "Out of date: the scenario has a mistake." : "Out of date.";
  const why = isOfTheseInputs(job) ? `A first look, from ${FIRST_LOOK_RUNS} runs.` : staleness;
  return html`<div class="status-bar">
    <span role="status" class=${isStale ? "caution" : "quiet"}>${isStale ? why : isCurrent(job) ? "Up to date." : ""}</span>
    ${running && html`
      <progress aria-label="Progress" max=${all || 1} value=${done ?? 0}></progress>
      <span class="quiet">${running.job === job ? "" : `${TITLES[running.job]}: `}${counts}</span>
      <button type="button" onClick=${stop}>Stop</button>`}
    ${!running && !mistake && !isCurrent(job) && (isStale || job === "compare" || job === "fixes") &&
      html`<button type="button" onClick=${run}>Run again</button>`}
  </div>`;
}

/** The files of a variant, each with what to say if it has none. */
const OF_VARIANT = [
  ["The patch", "rollout.patch", "There is no patch. Edit a variant that changes a setting of your own files."],
  ["The runbook", "runbook.sh", "There is no runbook: this variant is no rollout that an operator can carry out."],
];

async function saveOfVariant(name, none) {
  const { result, problem } = await attachments();
  const file = result?.find((found) => found.file_name === name);
  if (file) download(name, file.text);
  else update({ notice: problem?.message ?? none });
}

async function copy(command) {
  await navigator.clipboard.writeText(command);
  update({ notice: "Copied. Save the scenario too: the command reads it." });
}

function Takeaways({ outcome }) {
  const { job, scenario, variant } = state;
  const disabled = !isCurrent(job);
  const own = outcome.attachments.map(({ title, file_name, text }) =>
    html`<button type="button" disabled=${disabled} onClick=${() => download(file_name, text)}>${title}</button>`);
  const ofVariant = OF_VARIANT.map(([title, name, none]) =>
    html`<button type="button" disabled=${disabled} onClick=${() => saveOfVariant(name, none)}>${title} of ${variant}</button>`);
  return html`<details class="takeaways"><summary>Download, or run it in CI</summary>
    <div class="row">
      <button type="button" onClick=${() => download(scenario.name, scenario.text)}>The scenario</button>
      <button type="button" disabled=${disabled} onClick=${() => download("review.html", outcome.page)}>The review page</button>
      ${job === "compare" || job === "fixes" ? ofVariant : own}
    </div>
    <div class="row">
      <code class="command">${outcome.command}</code>
      <button type="button" onClick=${() => copy(outcome.command)}>Copy the command</button>
    </div>
  </details>`;
}

export function Results() {
  const { job, form } = state;
  const { outcome, problem } = state.results[job] ?? {};
  const Form = FORMS[job];
  return html`<main class="results">
    <div class="bar"><${Tabs} label="Jobs" titles=${TITLES} chosen=${job} choose=${chooseJob} /><${Status} /></div>
    ${Form && html`<${Form} />`}
    <datalist id="paths">${form?.fields.map(({ path }) => html`<option value=${path} />`)}</datalist>
    <${Problem} problem=${state.running ? null : problem} />
    ${outcome && html`<${Takeaways} outcome=${outcome} />`}
    ${outcome && html`<div id="outcome" class=${isCurrent(job) ? "current" : isOfTheseInputs(job) ? "" : "stale"}><${Review} page=${outcome.page} /></div>`}
  </main>`;
}
