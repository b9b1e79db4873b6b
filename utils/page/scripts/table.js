// SPDX-License-Identifier: GPL-2.0-or-later
// The table of groups.  Its rows come sorted and searched.
import { colourOf } from './colours.js';
import { byId, make, swatch, update } from './dom.js';
import { digits, figure, largest, percent, plural, quantity, total, whole } from './format.js';
import { STATES, kindOf, measureOf, valueOf } from './measures.js';
import { into, link, shown } from './view.js';

const MOST_ROWS = 10000;

export function cpuPerCall(data, row) {
  const calls = valueOf(data, row, 'calls');

  return calls && valueOf(data, row, 'cpu_ns') / calls;
}

// `value` gives the exact number, for CSV.
const numberColumn = (key, title, help, kind, value) =>
  ({ key, title, help, value, cell: row => key === 'cpu_per_call' && !value(row) ? '' : figure(value(row), kind) });

function comparisonColumns(data) {
  const kind = kindOf(data, data.show), growth = row => valueOf(data, row, data.show) - row.earlier;
  const sign = row => growth(row) < 0 ? '−' : '+';
  const relative = row => row.earlier ? sign(row) + percent(Math.abs(growth(row)), row.earlier) : 'new';

  return [
    numberColumn('', 'Before', 'in the earlier range', kind, row => row.earlier),
    { key: 'growth', title: 'Growth', help: 'since the earlier range',
      cell: row => growth(row) ? `${sign(row)}${quantity(Math.abs(growth(row)), kind)} (${relative(row)})` : '0' },
  ];
}

function changeText(change) {
  if (!change)
    return '';
  const [arrow, sign] = change > 0 ? ['▲', '+'] : ['▼', '−'];

  return make('span', { class: change > 0 ? 'rise' : null }, `${arrow} ${sign}${digits(Math.abs(change))}`);
}

// The measure of the chart comes first, so that a narrow screen shows it.
export function columnsOf(data) {
  const counterColumn = ({ key, name, help, unit }) => numberColumn(key,
    measureOf(key)?.column ?? name[0].toUpperCase() + name.slice(1), help, unit, row => valueOf(data, row, key));
  const isUsed = key => key === 'cpu_ns' || valueOf(data, data.total, key) > 0;
  const first = [...new Set([data.show, ...STATES.map(state => state.key), 'calls'])];
  const keys = new Set([...first, ...data.counters.map(counter => counter.key)]);
  const columns = [];

  for (const key of [...keys].filter(one => one === data.show || isUsed(one))) {
    columns.push(counterColumn(data.counters.find(counter => counter.key === key)));
    if (key === data.show)
      columns.push({ title: 'Share', help: 'of all that is selected',
        cell: row => percent(valueOf(data, row, key), valueOf(data, data.total, key)) });
    if (key === data.show && data.earlier)
      columns.push(...comparisonColumns(data));
    else if (key === data.show && data.rows.some(row => row.changes) && data.points)
      columns.push({ key: 'change', title: 'Change', cell: row => changeText(row.changes?.[key]),
        help: `the clearest rise or fall within the range, in ${measureOf(key).unit}` });
    if (key === 'calls')
      columns.push(numberColumn('cpu_per_call', 'CPU/call', 'CPU time for each call', 'ns',
        row => cpuPerCall(data, row)));
  }
  return columns;
}

function columnHeading(data, { key, title, help }) {
  const isSorted = key === data.sort;
  const ascendsNext = isSorted ? data.order === 'descending' : key === 'name';

  return make('th', { 'data-key': key || title, scope: 'col', title: help, 'aria-sort': isSorted && data.order },
    key ? link({ sort: key, order: ascendsNext ? 'ascending' : 'descending' }, {}, title) : title);
}

function stateBar(data, row, longest) {
  return make('div', { class: 'bar', 'aria-hidden': 'true' }, STATES.map(({ key, colour }) =>
    make('span', { style: `width: ${(100 * valueOf(data, row, key) / longest).toFixed(1)}%; background: ${colour}` })));
}

export const groupName = group => [
  group.where ? link(into(group.where), {}, group.name) : group.name,
  group.partial && make('span', { class: 'badge', title: 'Some of its time is in an (other) row' }, 'partial'),
  group.text && make('code', { 'data-tip': JSON.stringify([group.text]) }, group.text) || null,
];

function countText(data) {
  const all = plural(data.nr_groups, 'group');

  return shown.view.find ? `${whole(data.nr_matches)} of ${all}` : all;
}

function showFooter(data) {
  const { length } = data.rows, left = data.nr_matches - length;

  update('more', left > 0 && [`${plural(left, 'more group')} in (rest). `,
    length < Math.min(MOST_ROWS, data.nr_available ?? Infinity) &&
      link({ top: String(Math.min(MOST_ROWS, 10 * length)) }, {}, 'Show more')],
  shown.view.find && data.find_caveat && make('p', {}, data.find_caveat) || null);
  byId('found').hidden = !data.found.length;
  update('found', make('h3', {}, 'Also found, under other keys'), make('ul', {},
    data.found.map(group => make('li', { 'data-key': group.where }, groupName(group)))));
}

// With the sums of what is not listed, so that each column adds up.
export const tableRows = data => [
  ...data.rows,
  data.rest && { ...data.rest, name: '(rest)' },
  data.earlier?.gone && !shown.view.find && { name: '(gone since then)', values: [], earlier: data.earlier.gone },
].filter(Boolean);

export function showTable(data) {
  const rows = tableRows(data);
  const columns = columnsOf(data);
  const longest = largest(rows.map(row => total(STATES.map(({ key }) => valueOf(data, row, key))))) || 1;

  update('row-count', countText(data));
  update('table',
    make('thead', {}, make('tr', {}, columnHeading(data, { key: 'name', title: 'Group' }),
      make('th', { class: 'bars', scope: 'col' }, 'By state'), columns.map(column => columnHeading(data, column)))),
    make('tbody', {}, rows.map(row => make('tr', { 'data-key': row.name, 'data-group': row.name },
      make('th', { scope: 'row' }, make('div', {}, swatch(colourOf(row.name)), groupName(row))),
      make('td', { class: 'bars' }, stateBar(data, row, longest)),
      columns.map(column => make('td', {}, column.cell(row)))))));
  showFooter(data);
}
