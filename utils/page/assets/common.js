// SPDX-License-Identifier: GPL-2.0-or-later
// Labels are users' text: they reach the page only as text nodes, through make().

const byId = id => document.getElementById(id);
const total = numbers => numbers.reduce((sum, number) => sum + number, 0);
const groupColour = index => `var(--group${index})`;
const titled = name => name === 'cpu' ? 'CPU' : name[0].toUpperCase() + name.slice(1);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === 'function')
      element.addEventListener(name, value);
    else if (value !== null)
      element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const make = (name, attributes, ...children) =>
  fill(document.createElement(name), attributes, children);
const draw = (name, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', name), attributes, children);
const swatch = colour => make('span', { class: 'swatch', style: `background: ${colour}` });

const SCALES = {
  count: [['', 1000], [' k', 1000], [' M', 1000], [' G', 1000], [' T']],
  ns: [[' ns', 1000], [' µs', 1000], [' ms', 1000], [' s', 60], [' min', 60], [' h', 24], [' d']],
  bytes: [[' B', 1024], [' KiB', 1024], [' MiB', 1024], [' GiB', 1024], [' TiB']],
  uj: [[' µJ', 1000], [' mJ', 1000], [' J', 1000], [' kJ', 1000], [' MJ', 1000], [' GJ']],
};

const digits = number => number >= 99.95 ? number.toFixed(0) : number ? number.toPrecision(3) : '0';
const percent = (part, whole) => whole ? `${(100 * part / whole).toFixed(1)} %` : '';

function quantity(value, unit) {
  if (!value || (unit === 'count' && value < 1000))
    return String(value);
  for (const [suffix, next] of SCALES[unit]) {
    if (!next || value < 999.5)
      return digits(value) + suffix;
    value /= next;
  }
}

// In the reader's zone, as 2026-12-25 03:10:00.
function localTime(ms) {
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60000);

  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}

function rowName(row) {
  const owner = [row.host, row.owner].filter(Boolean).join(', ');

  if (row.label === '(no labels)')
    return owner || row.label;
  return owner ? `${row.label} (${owner})` : row.label;
}

function showTip(event, heading, lines) {
  const tip = byId('tip');
  const rows = lines.map(([name, value]) =>
    make('tr', {}, make('td', {}, ...[name].flat()), make('td', {}, value)));

  tip.replaceChildren(make('b', {}, heading), make('table', {}, ...rows));
  tip.hidden = false;
  tip.style.left = '0';
  const { width, height } = tip.getBoundingClientRect();
  const left = event.clientX + 16 + width < innerWidth ? event.clientX + 16 : event.clientX - 16 - width;

  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 16, innerHeight - height))}px`;
}

function hideTip() {
  byId('tip').hidden = true;
}

// Where a counter is in data.counters, and so in each row's values.
const counterIndex = (data, key) => data.counters.findIndex(counter => counter.key === key);
const counterTotal = (data, key) => {
  const index = counterIndex(data, key);

  return total(data.rows.map(row => row.values[index]));
};
