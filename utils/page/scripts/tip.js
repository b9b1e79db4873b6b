// SPDX-License-Identifier: GPL-2.0-or-later
// The tooltip, and the highlight that ties a group's layer, frame and row together.
import { byId, make, update } from './dom.js';

const TIP_DISTANCE = 16;
let picked = null;

// `lines` are pairs of cells.  It goes beside the point (x, y) of the window.
export function showTip(x, y, heading, lines) {
  const tip = byId('tip');

  update('tip', make('b', {}, heading), make('table', {},
    lines.map(([name, value, marked]) =>
      make('tr', { class: marked && 'marked' }, make('td', {}, name), make('td', {}, value)))));
  tip.hidden = false;
  tip.style.left = '0';
  const { width, height } = tip.getBoundingClientRect();
  const fitsRight = x + TIP_DISTANCE + width < document.documentElement.clientWidth;

  tip.style.left = `${Math.max(0, fitsRight ? x + TIP_DISTANCE : x - TIP_DISTANCE - width)}px`;
  tip.style.top = `${Math.max(0, Math.min(y + TIP_DISTANCE, innerHeight - height))}px`;
}

export function hideTip() {
  byId('tip').hidden = true;
}

// Without an argument, it marks the same group again after a redraw.
export function pickGroup(name = picked) {
  picked = name;
  for (const element of document.querySelectorAll('[data-group]'))
    element.classList.toggle('picked', element.dataset.group === name);
  byId('load').classList.toggle('picking', Boolean(byId('load').querySelector('.picked')));
}

function pointAt(event) {
  const described = event.target.closest('[data-tip]');

  if (event.target.closest('.chart'))
    return;
  pickGroup(event.target.closest('[data-group]')?.dataset.group ?? null);
  if (described) {
    const box = described.getBoundingClientRect();
    const [heading, ...lines] = JSON.parse(described.dataset.tip);

    showTip(event.clientX ?? box.left, event.clientY ?? box.top + box.height / 2, heading, lines);
  } else {
    hideTip();
  }
}

export function listenForTips() {
  document.addEventListener('pointerover', pointAt);
  document.addEventListener('focusin', pointAt);
  document.addEventListener('keydown', event => event.key === 'Escape' && hideTip());
}
