// SPDX-License-Identifier: GPL-2.0-or-later
// The controls above the charts: the range, the trail of filters, and the keys.
import { byId, make, update } from './dom.js';
import { plural } from './format.js';
import { monthText, parseTime, rangeText, shiftPeriod, timeText, utcText, zoneName } from './time.js';
import { filterText, isLive, isPeriod, link, rangeView, shown, splitFilters } from './view.js';

const RANGES = ['5m', '15m', '1h', '6h', '24h', '7d', '30d', 'all'];
const AGE_PATTERN = /^(all|now|\d{4}-\d\d|-?[\d.]+|-?([\d.]+ *[a-zµ]+ *)+)$/i;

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

  fillField('since', range && !isPeriod(view) ? timeText(range.from) : view.since, force);
  byId('until').placeholder = isPeriod(view) ? 'its end' : 'now';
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
  return { ...change, until: change.until === 'now' && !isPeriod({ since: change.since }) ? '' : change.until };
}

const moveLink = (title, text, change) => link(change, { 'data-key': title, title, 'aria-label': title }, text);

// A month is compared with the one before it, wherever it moves.
const periodView = since => ({ since, until: '', compare: shown.view.compare && shiftPeriod(since, -1) });

function moveLinks({ range, now }) {
  const { view } = shown, length = range.to - range.from;
  const span = (from, to) => ({ ...rangeView(from, to), ...to >= now && { until: '' }, ...isPeriod(view) && { compare: '' } });

  return [
    moveLink('Earlier', '‹', isPeriod(view) ? periodView(shiftPeriod(view.since, -1)) : span(range.from - length, range.from)),
    moveLink('Zoom out', '−', span(range.from - length, range.to + length)),
    moveLink('Later', '›',
      isPeriod(view) ? periodView(shiftPeriod(view.since, 1)) : span(Math.min(range.to, now - length), range.to + length)),
  ];
}

function showRanges(data) {
  const { view } = shown, lastMonth = shiftPeriod(monthText(data.now, data.zone), -1);
  const tab = (change, text, isCurrent) => link(change, { 'data-key': text, 'aria-current': isCurrent && 'true' }, text);
  const others = isPeriod(view) ? [[shiftPeriod(view.since, -1)]] : [['1d', 'day before'], ['7d', 'week before']];

  update('ranges', RANGES.map(since => tab({ since, until: '', ...isPeriod(view) && { compare: '' } }, since,
    isLive(view) && (view.since || '1h') === since)),
  tab(periodView(lastMonth), 'last month', isPeriod(view) && view.since === lastMonth));
  update('moves', data.range && moveLinks(data));
  update('compare', tab({ compare: '', sort: '' }, 'nothing', !view.compare),
    others.map(([compare, text = compare]) => tab({ compare, sort: 'growth', order: '' }, text, view.compare === compare)));
}

function zoneText(data) {
  if (!shown.served && data.axis)
    return `${rangeText(data.axis)} (${zoneName()})`;
  return isPeriod(shown.view) && data.zone ? `${shown.view.since} in ${data.zone}; times in ${zoneName()}` : zoneName();
}

function showTrail() {
  const filters = splitFilters(shown.view.where);
  const crumb = (text, count) => make('li', { 'data-key': count },
    link({ where: filters.slice(0, count).join(','), by: '', find: '', top: '' },
      { 'aria-current': count === filters.length && 'true' }, text));
  const root = !shown.served && shown.data.where || 'Everything';

  update('trail', crumb(root, 0), filters.map((filter, i) => crumb(filterText(filter), i + 1)));
  update('selected', filters.map(filterText).join(', ') || root);
}

function showKeys({ keys = [], by }) {
  const offered = shown.served ? [...keys, { key: 'tag' }] : [...keys];

  if (by && !offered.some(({ key }) => key === by))
    offered.push({ key: by });
  update('keys', offered.map(({ key, nr_values: count }) => link({ by: key, top: '' },
    { 'data-key': key, title: count && plural(count, 'value'), 'aria-current': key === by && 'true' },
    key === 'tag' ? 'all labels' : key)));
}

export function showControls(data) {
  document.title = [shown.view.where, data.host, 'wattr'].filter(Boolean).join(' · ');
  update('host', data.host ?? 'wattr');
  update('zone', zoneText(data));
  if (shown.served)
    showRanges(data);
  showTrail();
  showKeys(data);
}
