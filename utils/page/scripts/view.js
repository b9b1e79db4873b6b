// SPDX-License-Identifier: GPL-2.0-or-later
// A view is what the reader asks for: the parameters of the address, each a string.  The address
// always has absolute times, so that a copy of it shows the same thing tomorrow; only the browser
// remembers that the view was live.
import { make } from './dom.js';
import { MINUTE_MS, SECOND_MS, utcText } from './time.js';

const PARAMETERS = ['since', 'until', 'by', 'where', 'show', 'sort', 'order', 'find', 'top', 'compare'];

// What is on the screen.
export const shown = { view: null, data: null, served: false };

// "2026-11" or "2026" alone is that whole month or year, in the history's zone.
export const isPeriod = view => !view.until && /^(\d{4}-\d\d|20\d\d)$/.test(view.since);
export const isLive = view => !view.until && !isPeriod(view);

export function viewOfQuery(query) {
  const parameters = new URLSearchParams(query);

  return Object.fromEntries(PARAMETERS.map(name => [name, parameters.get(name) ?? '']));
}

export const queryOf = view => PARAMETERS.filter(name => view[name]).map(name =>
  `${name}=${encodeURIComponent(view[name]).replace(/%3A|%3D|%2C/g, decodeURIComponent)}`).join('&');

export function rangeView(from, to) {
  const grain = to - from > MINUTE_MS ? SECOND_MS : 1;
  const text = ms => utcText(Math.round(Math.max(0, ms) / grain) * grain);

  return { since: text(from), until: text(to) };
}

// A file has no server to ask, so its view goes after the '#'.
export function addressOf(change = {}) {
  if (!shown.served)
    return `#${queryOf({ ...shown.view, ...change })}`;
  const range = shown.data.range && !isPeriod(shown.view) && rangeView(shown.data.range.from, shown.data.range.to);

  return `?${queryOf({ ...shown.view, ...range, ...change })}`;
}

// A real link, which main.js follows without loading the page again.
export const link = (change, attributes, ...children) =>
  make('a', { href: addressOf(change), 'data-change': JSON.stringify(change), ...attributes }, children);

// Commas divide filters, unless they are escaped or no "key=" follows.
export function splitFilters(where) {
  const filters = [];

  for (const part of where.match(/(?:\\.|[^,])+/g) ?? [])
    if (part.includes('=') || !filters.length)
      filters.push(part.trimStart());
    else
      filters.push(`${filters.pop()}\\,${part}`);
  return filters;
}

export function filterText(filter) {
  if (/^command!?=$/.test(filter))
    return filter.includes('!') ? 'untagged' : 'tagged';
  if (/^[^=!]*=$/.test(filter))
    return `(no ${filter.slice(0, -1)})`;
  return filter.replace(/\\([,\\])/g, '$1');
}

// The change that goes into a group.  Two values of one key would be alternatives, so the
// group's replace those that were there.
export function into(where) {
  const keyOf = filter => filter.split(/\^?=/)[0];
  const added = splitFilters(where);
  const kept = splitFilters(shown.view.where).filter(old => !added.some(one => keyOf(one) === keyOf(old)));

  return { where: [...kept, ...added].join(','), by: '', find: '', top: '' };
}
