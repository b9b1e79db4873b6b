// SPDX-License-Identifier: GPL-2.0-or-later
// The controls above the charts: the range, the trail of filters, and the keys.
import { byId, make, update } from './dom.js';
import { plural } from './format.js';
import { parseTime, rangeText, timeText, utcText, zoneName } from './time.js';
import { filterText, link, rangeView, shown, splitFilters } from './view.js';

const RANGES = ['5m', '15m', '1h', '6h', '24h', '7d', '30d', 'all'];
const AGE_PATTERN = /^(all|now|-?[\d.]+|-?([\d.]+ *[a-zµ]+ *)+)$/i;

// What each field was last given.  One that differs is being edited, and a refresh leaves it.
const given = {};

function fillField(id, value, force) {
  const field = byId(id);

  if (!force && (field.value !== given[id] || field === document.activeElement))
    return;
  given[id] = value;
  if (field.value !== value)
    field.value = value;
}

export function fillFields(force) {
  const { view, data: { range } } = shown;

  fillField('since', range ? timeText(range.from) : view.since, force);
  fillField('until', range && view.until ? timeText(range.to) : view.until, force);
  fillField('where', view.where, force);
  fillField('find', view.find, force);
}

// Gives a view's clock times a date and the browser's zone.  An age is left to the server.
export function withAbsoluteTimes(view, now, near = now) {
  const since = parseTime(view.since, { now, near });
  const until = parseTime(view.until, { now, near, after: since });

  return { ...view, since: since ? utcText(since) : view.since, until: until ? utcText(until) : view.until };
}

// The change that the time fields ask for.  Throws an Error that says what is wrong with them.
export function typedRange() {
  const { range, now } = shown.data;
  const typed = { since: byId('since').value.trim(), until: byId('until').value.trim() };
  const change = withAbsoluteTimes(typed, now, range && (range.from + range.to) / 2);

  for (const text of Object.values(change))
    if (text && !AGE_PATTERN.test(text) && !parseTime(text, { now }))
      throw new Error(`'${text}' is not a time such as 2h, 03:10 or 2026-12-25 03:10`);
  return { ...change, until: change.until === 'now' ? '' : change.until };
}

function showRanges({ range, now }) {
  const { view } = shown, length = range && range.to - range.from;
  const move = (title, text, from, to) => link(to < now ? rangeView(from, to) : { ...rangeView(from, to), until: '' },
    { 'data-key': title, title, 'aria-label': title }, text);

  update('ranges', RANGES.map(since => link({ since, until: '' },
    { 'data-key': since, 'aria-current': !view.until && (view.since || '1h') === since && 'true' }, since)));
  update('moves', range && [
    move('Earlier', '‹', range.from - length, range.from),
    move('Zoom out', '−', range.from - length, range.to + length),
    move('Later', '›', Math.min(range.to, now - length), range.to + length),
  ]);
}

function showTrail() {
  const filters = splitFilters(shown.view.where);
  const crumb = (text, count) => make('li', { 'data-key': count },
    link({ where: filters.slice(0, count).join(','), by: '', find: '', top: '' },
      { 'aria-current': count === filters.length && 'true' }, text));

  update('trail', crumb(shown.data.where && !shown.served ? shown.data.where : 'Everything', 0),
    filters.map((filter, i) => crumb(filterText(filter), i + 1)));
}

function showKeys({ keys = [], by }) {
  const offered = shown.served ? [...keys, { key: 'tag' }] : [];

  if (by && !offered.some(({ key }) => key === by))
    offered.push({ key: by });
  update('keys', offered.map(({ key, nr_values: count }) => link({ by: shown.served ? key : '', top: '' },
    { 'data-key': key, title: count && plural(count, 'value'), 'aria-current': key === by && 'true' },
    key === 'tag' ? 'all labels' : key)));
}

export function showControls(data) {
  document.title = [shown.view.where, data.host, 'wattr'].filter(Boolean).join(' · ');
  update('host', data.host ?? 'wattr');
  update('zone', shown.served || !data.axis ? zoneName() : `${rangeText(data.axis)} (${zoneName()})`);
  if (shown.served)
    showRanges(data);
  showTrail();
  showKeys(data);
}
