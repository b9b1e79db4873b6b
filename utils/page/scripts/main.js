// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the page, and takes it from one view to the next.
import { dropCursor, listenToCharts, showCursor } from './chart-input.js';
import { showCharts } from './chart.js';
import { assignColours } from './colours.js';
import { fillFields, showControls, typedRange, withAbsoluteTimes } from './controls.js';
import { byId, update } from './dom.js';
import { askFile } from './file.js';
import { showFreshness, watchFreshness } from './freshness.js';
import { UNAUTHORIZED, askServer, signIn, storeKey, storedKey } from './server.js';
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
  // The link that was followed may be gone, and the keyboard must go on from somewhere near.
  if (hadFocus && document.activeElement === document.body)
    byId('table').focus({ preventScroll: true });
}

function showSignIn() {
  const hadKey = Boolean(storedKey());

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

// The link from "wattrctl page" has the key after its '#', which no server or proxy sees.
function takeKeyFromAddress() {
  const key = shown.served && /^#key=(\w+)$/.exec(location.hash)?.[1];

  if (key) {
    storeKey(key);
    history.replaceState(null, '', location.pathname + location.search);
  }
}

function listen() {
  listenForTips();
  listenToCharts(go);
  listenToFind();
  document.addEventListener('click', followLink);
  addEventListener('resize', () => shown.data && byId('sign-in').hidden && render());
  addEventListener('popstate', () => {
    takeKeyFromAddress();
    open(viewOfAddress(), 'replace');
  });
  onSubmit('range-form', () => go(typedRange()), error => showError(error.message));
  onSubmit('where-form', () => go({ where: byId('where').value, top: '' }), error => showError(error.message));
  onSubmit('sign-in', async () => {
    await signIn(byId('secret').value);
    byId('secret').value = '';
    await open(viewOfAddress(), 'replace');
  }, error => update('sign-in-error', error.status === UNAUTHORIZED ? 'That is not the token or the link.' : error.message));
}

async function start() {
  shown.served = embedded.served;
  document.body.classList.toggle('served', shown.served);
  byId('plain').remove();
  listen();
  takeKeyFromAddress();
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
