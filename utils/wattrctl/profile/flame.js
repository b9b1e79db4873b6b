// SPDX-License-Identifier: GPL-2.0-or-later
// Zooming and searching.  Each frame has its place in its style, in shares of the whole width,
// and comes before its callees.
'use strict';

const HELP = 'Callers are above their callees. Click a frame to zoom, or use the arrow keys and Enter. Esc zooms out.';
const [graph, search, detail] = ['graph', 'search', 'detail'].map(id => document.getElementById(id));
const callers = [];
const frames = new Map([...graph.children].map(element => {
  const [left, width, depth] = ['--x', '--w', '--y'].map(name => Number(element.style.getPropertyValue(name)));
  const [name, amount, origin] = [...element.children].map(child => child.textContent);
  const frame = { element, left, width, depth, name, amount, origin, caller: callers[depth - 1], callees: [] };

  frame.caller?.callees.push(frame);
  callers[depth] = frame;
  return [element, frame];
}));
let chosen = callers[0], status = HELP;

const percent = share => `${(100 * share).toFixed(1)} %`;

function describe(frame) {
  detail.textContent = frame ?
    [frame.name, `${percent(frame.width)}, ${frame.amount}`, frame.origin].filter(Boolean).join(' — ') : status;
}

function zoom(target) {
  const above = new Set(), within = new Set([target]);

  for (let frame = target.caller; frame; frame = frame.caller)
    above.add(frame);
  for (const frame of frames.values()) {
    if (within.has(frame.caller))
      within.add(frame);
    frame.element.hidden = !within.has(frame) && !above.has(frame);
    frame.element.classList.toggle('above', above.has(frame));
  }
  graph.style.setProperty('--from', target.left);
  graph.style.setProperty('--span', target.width);
}

// A match below another match is already counted.
function find(word) {
  const counted = new Set();
  let share = 0;

  for (const frame of frames.values()) {
    const isMatch = word !== '' && frame.name.toLowerCase().includes(word.toLowerCase());

    frame.element.classList.toggle('found', isMatch);
    if (isMatch && !counted.has(frame.caller))
      share += frame.width;
    if (isMatch || counted.has(frame.caller))
      counted.add(frame);
  }
  status = word ? `${percent(share)} of the time is in or below the frames that match.` : HELP;
  describe(null);
}

function choose(frame) {
  chosen.element.classList.remove('chosen');
  chosen = frame;
  frame.element.classList.add('chosen');
  frame.element.scrollIntoView({ block: 'nearest' });
  describe(frame);
}

function press(event) {
  const siblings = chosen.caller?.callees ?? [], at = siblings.indexOf(chosen);
  const moves = {
    ArrowUp: chosen.caller, ArrowDown: chosen.callees[0], ArrowLeft: siblings[at - 1], ArrowRight: siblings[at + 1],
  };

  if (event.key === 'Escape')
    zoom(callers[0]);
  if (event.target === search)
    return;
  if (event.key === 'Enter')
    zoom(chosen);
  if (moves[event.key] && !moves[event.key].element.hidden) {
    event.preventDefault();
    choose(moves[event.key]);
  }
}

if (chosen) {
  const frameAt = event => frames.get(event.target.closest('p'));

  search.hidden = detail.hidden = false;
  describe(null);
  search.addEventListener('input', () => find(search.value));
  graph.addEventListener('mouseover', event => describe(frameAt(event)));
  graph.addEventListener('mouseleave', () => describe(null));
  graph.addEventListener('click', event => {
    choose(frameAt(event) ?? callers[0]);
    zoom(chosen);
  });
  document.addEventListener('keydown', press);
}
