// What the page holds, and all that changes it. Scores and verdicts come from the server alone.

import { MOST_BYTES, ask, upload } from "./api.js";

/** The pause in typing after which the forecast follows. */
const PAUSE_MS = 150;
const MOST_UNDONE = 100;
/** A forecast that takes longer than this is preceded by a first look, of a few runs. */
const QUICK_MS = 500;
export const FIRST_LOOK_RUNS = 10;

export const state = {
  /** The examples, and the scenario of the command line. */
  start: null,
  /** The scenario: `{name, text, imported, remarks}`. */
  scenario: null,
  /** The dropped files, which an import or a `from` reads. */
  files: [],
  /** The logs and pod watch of a real rollout. */
  observed: [],
  /** The flags of `import`. */
  choices: {},
  /** Files whose import failed, and why. */
  refused: null,
  variant: "base",
  pane: "controls",
  job: "compare",
  axes: [{ path: "", values: "" }, { path: "", values: "" }],
  keep: "",
  search: "",
  /** The variants and controls of the last text that was valid. */
  form: null,
  /** What was typed into controls, until the text has it and is valid. */
  drafts: {},
  /** What is wrong with the scenario, with the `path` of the control that did it, if one did. */
  mistake: null,
  /** For each job, its last good `outcome`, the `inputs` of that, and any later `problem`. */
  results: {},
  running: null,
  notice: "",
  history: [],
};

const KEPT = ["scenario", "choices", "variant", "pane", "job", "axes", "keep", "drafts"];
const KEPT_FILES = ["files", "observed"];
let draw;

export function update(changes = {}) {
  Object.assign(state, changes);
  for (const key of [...KEPT, ...KEPT_FILES].filter((kept) => kept in changes)) {
    try {
      sessionStorage.setItem(key, JSON.stringify(state[key]));
    } catch {
      sessionStorage.removeItem(key);
      state.notice = "That is too large for the browser to keep. After a reload, drop the files again.";
    }
  }
  draw();
}

export async function begin(render) {
  draw = render;
  for (const key of [...KEPT, ...KEPT_FILES]) {
    state[key] = JSON.parse(sessionStorage.getItem(key)) ?? state[key];
  }
  const { result: start, problem } = await ask({}, "start");
  update({ start, notice: problem?.message ?? "" });
  if (state.scenario) {
    const drafts = Object.entries(state.drafts);
    await refresh();
    drafts.forEach(([path, value]) => setField(path, value));
  } else if (start?.given) open(start.given);
}

function workspace() {
  const { name, text, imported } = state.scenario;
  return { name, text, imported, files: state.files };
}

function remember() {
  state.history = [...state.history.slice(-MOST_UNDONE), { scenario: state.scenario, files: state.files }];
}

export function undo() {
  update({ ...state.history.pop(), drafts: {} });
  refresh();
}

export function open(scenario, files = []) {
  if (state.scenario) remember();
  const pane = scenario.imported ? "files" : state.pane === "files" ? "controls" : state.pane;
  const fresh = { variant: "base", job: "compare", form: null, drafts: {}, results: {}, refused: null };
  update({ scenario, files, pane, mistake: null, ...fresh });
  refresh();
}

/** Reads dropped files, in place of any of `known` with their names. */
export async function withDropped(known, dropped) {
  const kept = known.filter((file) => !dropped.some(({ name }) => name === file.name));
  const sizes = [...dropped.map(({ size }) => size), ...kept.map(({ base64 }) => base64.length * 0.75)];
  try {
    if (sizes.reduce((sum, size) => sum + size, 0) > MOST_BYTES) {
      throw new Error(`The page takes ${MOST_BYTES / 1e6} MB of files. Use the command line for more.`);
    }
    return [...kept, ...(await Promise.all(dropped.map(upload)))];
  } catch (error) {
    update({ notice: error.message });
    return null;
  }
}

export async function drop(dropped) {
  const { scenario, refused } = state;
  const known = refused?.files ?? (scenario?.imported || state.mistake ? state.files : []);
  const files = await withDropped(known, dropped);
  if (!files) return;
  // They may be the files that the open scenario's `from` names.
  const isNamed = ({ name }) => scenario?.text.includes(name);
  if (!scenario?.imported && /^from:/m.test(scenario?.text) && dropped.every(isNamed)) {
    update({ files: await withDropped(state.files, dropped) ?? state.files });
    return refresh();
  }
  return openFiles(files);
}

export async function openFiles(files) {
  const choices = Object.fromEntries(Object.entries(state.choices).filter(([, value]) => value));
  const { result, problem } = await ask({ files }, { open: choices });
  if (problem) update({ refused: { files, problem }, pane: "files" });
  else open(result, files.filter(({ name }) => result.imported || name !== result.name));
}

let [timer, reading, typing] = [0, null, false];

export function typeText(text) {
  if (!typing) remember();
  typing = true;
  update({ scenario: { ...state.scenario, text }, drafts: {} });
  stop();
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
}

/** Reads the text anew, and lets the forecast follow. `path` is the control that changed it. */
async function refresh(path) {
  reading?.abort();
  reading = new AbortController();
  const { result: form, problem } = await ask(workspace(), { read: { variant: state.variant } }, reading);
  if (problem) {
    stop();
    update({ mistake: { ...problem, path } });
  } else if (form) {
    const isUnsent = ([key]) => key in unsent || key === document.activeElement?.name;
    const drafts = Object.fromEntries(Object.entries(state.drafts).filter(isUnsent));
    update({ form, variant: form.variant, mistake: null, drafts });
    follow();
  }
}

let edits = Promise.resolve();

/** Edits go one after another, each on the text that the last one left. */
function edit(action, path) {
  edits = edits.then(async () => {
    const before = state.scenario;
    const { result: text, problem } = await ask(workspace(), action);
    if (state.scenario !== before) return false;
    if (problem) {
      update(path ? { mistake: { ...problem, path } } : { notice: [problem.message, problem.hint].join("; ") });
      return false;
    }
    if (text !== before.text) remember();
    typing = false;
    update({ scenario: { ...before, text } });
    return true;
  });
  return edits;
}

/** The timers of the controls that are being typed into. */
const unsent = {};

export function setField(path, value) {
  const { variant } = state;
  stop();
  clearTimeout(unsent[path]);
  const own = (unsent[path] = setTimeout(async () => {
    const isMade = await edit({ set: { variant, path, value } }, path);
    if (unsent[path] === own) delete unsent[path];
    if (isMade) refresh(path);
  }, PAUSE_MS));
  // Only now does the result count as out of date.
  update({ drafts: { ...state.drafts, [path]: value } });
}

export function chooseVariant(variant) {
  update({ variant, drafts: {} });
  refresh();
}

export async function addVariant(wanted, like, changes = {}) {
  let name = wanted;
  for (let number = 2; state.form?.variants.includes(name); number++) name = `${wanted}-${number}`;
  if (!(await edit({ add_variant: { name, like, changes } }))) return;
  update({ job: "compare" });
  chooseVariant(name);
}

export async function removeVariant(name) {
  if (await edit({ remove_variant: { name } })) chooseVariant("base");
}

/** What each job asks of the server. */
const JOBS = {
  compare: () => ({}),
  fixes: () => ({ variant: state.variant }),
  sweep: () => ({ axes: state.axes.filter(({ path }) => path).map(({ path, values }) => `${path}=${values}`) }),
  plan: () => ({ variant: state.variant, keep: state.keep.split(/[\s,]+/).filter(Boolean) }),
  observe: () => ({ variant: state.variant, files: state.observed }),
};

function inputs(job) {
  const { files = [], ...flags } = JOBS[job]();
  return [state.scenario.text, JSON.stringify(flags), ...files, ...state.files];
}

function isSame(ours, theirs) {
  return ours.length === theirs?.length && ours.every((input, index) => input === theirs[index]);
}

export function isCurrent(job) {
  return isOfTheseInputs(job) && !state.results[job].isFirstLook;
}

export function isOfTheseInputs(job) {
  return !state.mistake && Object.keys(unsent).length === 0 && isSame(inputs(job), state.results[job]?.inputs);
}

/** The quick jobs run by themselves. The long ones wait to be started. */
function follow() {
  const { job, running, mistake } = state;
  const isUnderWay = running?.job === job && isSame(inputs(job), running.inputs);
  if (["compare", "fixes"].includes(job) && !mistake && !isCurrent(job) && !isUnderWay) run();
}

export function chooseJob(job) {
  update({ job });
  follow();
}

export async function run() {
  const { job } = state;
  stop();
  const running = { job, inputs: inputs(job), control: new AbortController(), progress: null };
  update({ running });
  const onProgress = (progress) => update({ running: Object.assign(running, { progress }) });
  const { signal } = running.control;
  const request = (flags, options) => ask(workspace(), { run: { [job]: flags } }, { signal, ...options });
  const keep = (entry) => update({ results: { ...state.results, [job]: { ...state.results[job], ...entry } } });
  const runs = Number(state.form?.fields.find(({ path }) => path === "runs").value);
  if (job === "compare" && runs > 2 * FIRST_LOOK_RUNS && !(state.results[job]?.took < QUICK_MS)) {
    const { result: outcome } = await request({ runs: FIRST_LOOK_RUNS });
    if (outcome) keep({ outcome, inputs: running.inputs, isFirstLook: true });
  }
  const began = performance.now();
  const { result: outcome, problem } = await request(JOBS[job](), { onProgress });
  if (signal.aborted) return;
  state.running = null;
  const took = performance.now() - began;
  keep(outcome ? { outcome, inputs: running.inputs, isFirstLook: false, took, problem: null } : { problem });
}

export function stop() {
  state.running?.control.abort();
  update({ running: null });
}

/** The patch and the runbook of the chosen variant. */
export function attachments() {
  return ask(workspace(), { attachments: { variant: state.variant } });
}
