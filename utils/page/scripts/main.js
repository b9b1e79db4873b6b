// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the page, and takes it from one view to the next.
import { dropCursor, listenToCharts, showCursor } from './chart-input.js';
import { showCalls } from './calls.js';
import { showCharts } from './chart.js';
import { assignColours } from './colours.js';
import { fillFields, showControls, typedRange, withAbsoluteTimes } from './controls.js';
import { saveCsv } from './csv.js';
import { byId, update } from './dom.js';
import { askFile } from './file.js';
import { showFreshness, watchFreshness } from './freshness.js';
import { UNAUTHORIZED, askServer, signIn, storedKey } from './server.js';
import { forget, recall, remember } from './storage.js';
import { showSummary } from './summary.js';
import { showTable } from './table.js';
import { withLocalTimes } from './time.js';
import { listenForTips, pickGroup } from './tip.js';
import { showTree } from './tree.js';
import { addressOf, queryOf, shown, viewOfQuery } from './view.js';
import { showWhy } from './why.js';

const TYPING_PAUSE_MS = 200;
const embedded = JSON.parse(byId('data').textContent);

// Counts the questions, so that a late answer cannot replace a newer one.
let lastQuestion = 0;

function showError(message) {
  byId('error').hidden = !message;
  update('error', message && withLocalTimes(message));
}

// The table goes before the drawings: it may bring a scroll bar, which changes their width.
function render() {
  const { data } = shown;

  byId('app').hidden = false;
  byId('sign-in').hidden = true;
  byId('answer').hidden = !data.rows;
  showControls(data);
  if (shown.served)
    showFreshness();
  if (!data.rows)
    return;
  assignColours(data.loads[data.show].groups.map(group => group.name));
  showSummary(data);
  showWhy(data);
  showTable(data);
  showCalls(data);
  showCharts(data);
  showTree(data);
  showCursor();
  pickGroup();
}

// `how` is 'push' for a new entry in the browser's history, 'replace', 'typing' or 'refresh'.
function present(view, data, how) {
  const hadFocus = document.activeElement !== document.body;

  Object.assign(shown, { view, data });
  if (how !== 'refresh') {
    dropCursor();
    pickGroup(null);
    showError(data.error);
  }
  render();
  fillFields(how === 'push' || how === 'replace');
  history[how === 'push' ? 'pushState' : 'replaceState'](view, '', addressOf());
  remember('sessionStorage', 'view', JSON.stringify(view));
  // The link that was followed may be gone, and the keyboard must go on from somewhere near.
  if (hadFocus && document.activeElement === document.body)
    byId('table').focus({ preventScroll: true });
}

function showSignIn() {
  const hadKey = Boolean(storedKey());

  remember('localStorage', 'interrupted-view', JSON.stringify(viewOfAddress()));
  dropCursor();
  byId('app').hidden = true;
  byId('sign-in').hidden = false;
  update('sign-in-error', hadKey && 'wattrd has restarted since you signed in.');
  byId('secret').focus();
}

const ask = view => shown.served ? askServer(view) : askFile(embedded, view);

async function open(view, how) {
  const question = ++lastQuestion;

  document.body.setAttribute('aria-busy', 'true');
  try {
    const data = await ask(view);

    if (question === lastQuestion)
      present(view, data, how);
  } catch (error) {
    if (question === lastQuestion)
      presentFailure(view, error, how);
  }
  if (question === lastQuestion)
    document.body.removeAttribute('aria-busy');
}

// A mistake leaves the last view on the screen, unless the address already names the new one.
function presentFailure(view, error, how) {
  if (error.status === UNAUTHORIZED)
    showSignIn();
  else if (how === 'replace')
    present(view, { error: error.message, now: Date.now(), host: shown.data?.host }, how);
  else
    showError(error.message);
}

const go = (change, how = 'push') => open({ ...shown.view, ...change }, how);

async function refresh() {
  const { view } = shown, question = lastQuestion;

  if (document.body.hasAttribute('aria-busy'))
    return;
  const data = await askServer(view);

  if (question === lastQuestion && getSelection().isCollapsed)
    present(view, data, 'refresh');
}

function viewOfAddress() {
  if (history.state?.since !== undefined)
    return history.state;
  if (!shown.served)
    return viewOfQuery(location.hash.slice(1));
  return withAbsoluteTimes(viewOfQuery(location.search), shown.data?.now ?? embedded.now ?? Date.now());
}

function followLink(event) {
  const change = event.target.closest('a[data-change]')?.dataset.change;

  if (!change || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)
    return;
  event.preventDefault();
  go(JSON.parse(change));
}

function onSubmit(id, submit, complain) {
  byId(id).addEventListener('submit', async event => {
    event.preventDefault();
    try {
      await submit();
    } catch (error) {
      complain(error);
    }
  });
}

function listenToFind() {
  let timer;

  byId('find').addEventListener('input', () => {
    clearTimeout(timer);
    timer = setTimeout(() => go({ find: byId('find').value, top: '' }, 'typing'), TYPING_PAUSE_MS);
  });
  document.addEventListener('keydown', event => {
    if (event.key === '/' && !event.target.matches('input')) {
      event.preventDefault();
      byId('find').focus();
    }
  });
}

// The link from "wattrctl page" has the key after its '#', which no server or proxy sees.  It is
// checked before it replaces the key that other tabs use, and leads back to the view that asked for it.
async function takeKeyFromAddress() {
  const { hash, pathname, search } = location;

  if (!shown.served || !hash.startsWith('#key='))
    return;
  history.replaceState(JSON.parse(!search && recall('localStorage', 'interrupted-view') || 'null'), '', pathname + search);
  await signIn(hash).then(() => forget('localStorage', 'interrupted-view'), () => {});
}

// A browser drops the history's state if a live view changes its address during a reload.
function restoreAfterReload() {
  if (shown.served && !history.state && performance.getEntriesByType('navigation')[0]?.type === 'reload')
    history.replaceState(JSON.parse(recall('sessionStorage', 'view') || 'null'), '');
}

function listen() {
  listenForTips();
  listenToCharts(go);
  listenToFind();
  document.addEventListener('click', followLink);
  addEventListener('resize', () => shown.data && byId('sign-in').hidden && render());
  addEventListener('popstate', () => takeKeyFromAddress().then(() => open(viewOfAddress(), 'replace')));
  // Another tab has signed in.
  addEventListener('storage', ({ key }) =>
    key === 'wattr-page-key' && !byId('sign-in').hidden && open(viewOfAddress(), 'replace'));
  byId('csv').addEventListener('click', () => saveCsv(shown.data));
  byId('copy').addEventListener('click', () => {
    getSelection().selectAllChildren(byId('text'));
    navigator.clipboard?.writeText(shown.data.text).catch(() => {});
  });
  onSubmit('range-form', () => go(typedRange()), error => showError(error.message));
  onSubmit('where-form', () => go({ where: byId('where').value, top: '' }), error => showError(error.message));
  onSubmit('sign-in', async () => {
    await signIn(byId('secret').value);
    byId('secret').value = '';
    forget('localStorage', 'interrupted-view');
    await open(viewOfAddress(), 'replace');
  }, error => update('sign-in-error', error.status === UNAUTHORIZED ? 'That is not the token or the link.' : error.message));
}

async function start() {
  shown.served = embedded.served;
  document.body.classList.toggle('served', shown.served);
  document.body.setAttribute('aria-busy', 'true');
  byId('plain').remove();
  listen();
  restoreAfterReload();
  await takeKeyFromAddress();
  document.body.removeAttribute('aria-busy');
  const view = viewOfAddress();
  const isAnswered = shown.served && embedded.rows && queryOf(view) === queryOf(viewOfQuery(location.search));

  if (isAnswered)
    present(view, embedded, 'replace');
  else
    await open(view, 'replace');
  if (shown.served)
    watchFreshness(refresh, showSignIn);
}

start();
