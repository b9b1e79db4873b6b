// SPDX-License-Identifier: GPL-2.0-or-later
// Pointing at the charts: values on hover or tap, a drag for a range, a click for a group, and
// the same by keyboard.
import { charts } from './chart.js';
import { byId, swatch } from './dom.js';
import { digits, total } from './format.js';
import { rangeText } from './time.js';
import { hideTip, pickGroup, showTip } from './tip.js';
import { into, rangeView, shown } from './view.js';

const LEAST_DRAG = 5;
const CHART_IDS = ['load', 'states'];

// { id, ms } and, for a pointer, its place in the window; `anchor` is where a selection began.
let cursor = null;
let press = null;

export const isDragging = () => press !== null;

const pointIndex = (chart, ms) => chart.points.findIndex(point => point.from <= ms && ms <= point.to);

// From the start of the first point that is selected to the end of the last.
function selectedRange() {
  const chart = charts[cursor.id], ends = [cursor.anchor ?? cursor.ms, cursor.ms];
  const [from, to] = [Math.min(...ends), Math.max(...ends)];

  return {
    from: chart.points[pointIndex(chart, from)]?.from ?? from,
    to: chart.points[pointIndex(chart, to)]?.to ?? to,
  };
}

function layerUnderCursor() {
  const chart = charts[cursor.id], stack = chart.stacks[pointIndex(chart, cursor.ms)];
  const top = cursor.clientY - byId(cursor.id).getBoundingClientRect().top;

  if (!stack || top > chart.y(0))
    return undefined;
  return chart.layers.find((_, i) => stack[i] && chart.y(total(stack.slice(0, i + 1))) <= top);
}

function showValues(range) {
  const chart = charts[cursor.id], box = byId(cursor.id).getBoundingClientRect();
  const [x, y] = [cursor.clientX ?? box.left + chart.x(range.to), cursor.clientY ?? box.top];
  const stack = chart.stacks[pointIndex(chart, cursor.ms)], under = layerUnderCursor();

  if (cursor.anchor !== undefined) {
    showTip(x, y, rangeText(range), []);
  } else if (stack) {
    const lines = chart.layers.map((layer, i) =>
      stack[i] && [[swatch(layer.colour), layer.name], digits(stack[i]), layer === under]);

    showTip(x, y, rangeText(range), [...lines.filter(Boolean).reverse(), [`all, in ${chart.unit}`, digits(total(stack))]]);
  } else {
    showTip(x, y, 'Nothing was recorded', []);
  }
}

// Also after a redraw, so that the tooltip stays open and tells of what is under it now.
export function showCursor() {
  for (const id of CHART_IDS)
    byId(`${id}-cursor`).hidden = !cursor;
  if (!cursor)
    return;
  if (cursor.clientX !== undefined)
    cursor.ms = charts[cursor.id].timeAt(cursor.clientX - byId(cursor.id).getBoundingClientRect().left);
  const range = selectedRange(), { x } = charts[cursor.id];

  for (const id of CHART_IDS)
    byId(`${id}-cursor`).style.cssText = `left: ${x(range.from)}px; width: ${Math.max(1, x(range.to) - x(range.from))}px`;
  showValues(range);
}

export function dropCursor() {
  cursor = press = null;
  showCursor();
  hideTip();
}

function followPointer(id, event) {
  const dragged = press && shown.served && Math.abs(event.clientX - press.clientX) >= LEAST_DRAG;

  cursor = { id, clientX: event.clientX, clientY: event.clientY, anchor: dragged ? press.ms : undefined };
  showCursor();
  byId(id).classList.toggle('clickable', Boolean(changeForLayer(layerUnderCursor())));
}

function changeForLayer(layer) {
  if (layer?.show)
    return { show: layer.show, sort: '', order: '' };
  return layer?.where ? into(layer.where) : null;
}

function zoomToSelection(go) {
  const { from, to } = selectedRange();

  if (shown.served && from < to)
    go(rangeView(from, to));
}

function releasePointer(event, go) {
  if (!press)
    return;
  press = null;
  if (cursor.anchor !== undefined)
    zoomToSelection(go);
  else if (event.pointerType !== 'touch' && changeForLayer(layerUnderCursor()))
    go(changeForLayer(layerUnderCursor()));
}

function pressKey(id, event, go) {
  const { points } = charts[id], last = points.length - 1;
  const at = cursor ? pointIndex(charts[id], cursor.ms) : -1;
  const target = {
    ArrowLeft: at < 0 ? last : Math.max(0, at - 1),
    ArrowRight: at < 0 ? 0 : Math.min(last, at + 1),
    Home: 0,
    End: last,
  }[event.key];

  if (event.altKey || event.ctrlKey || event.metaKey)
    return;
  if (points[target]) {
    const ms = (points[target].from + points[target].to) / 2;

    cursor = { id, ms, anchor: event.shiftKey ? cursor?.anchor ?? cursor?.ms ?? ms : undefined };
    showCursor();
    event.preventDefault();
  } else if (event.key === 'Enter' && cursor) {
    zoomToSelection(go);
  } else if (event.key === 'Escape') {
    dropCursor();
  }
}

// `go` takes a change of the view.
export function listenToCharts(go) {
  for (const id of CHART_IDS) {
    const listen = (name, listener) => byId(id).addEventListener(name, listener);

    listen('pointerdown', event => {
      if (event.button)
        return;
      followPointer(id, event);
      press = { clientX: event.clientX, ms: cursor.ms };
      byId(id).setPointerCapture(event.pointerId);
    });
    listen('pointerenter', () => pickGroup(null));
    listen('pointermove', event => followPointer(id, event));
    listen('pointerup', event => releasePointer(event, go));
    listen('pointercancel', dropCursor);
    // A finger leaves as soon as it is lifted, and the values must stay.
    listen('pointerleave', event => event.pointerType !== 'touch' && dropCursor());
    listen('keydown', event => pressKey(id, event, go));
    listen('blur', () => cursor?.id === id && dropCursor());
  }
}
