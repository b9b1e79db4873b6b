// SPDX-License-Identifier: GPL-2.0-or-later
// The table as a file for a spreadsheet, with exact figures.
import { make } from './dom.js';
import { columnsOf, tableRows } from './table.js';

// A spreadsheet would run a text that starts like a formula.
const csvText = (text = '') => `"${text.replace(/^\s*[-=+@]/, '\'$&').replaceAll('"', '""')}"`;

function csvOf(data) {
  const columns = columnsOf(data).filter(column => column.value);
  const lines = [
    ['group', 'text', ...columns.map(column => column.key || `earlier_${data.show}`), 'partial'],
    ...tableRows(data).map(row => [csvText(row.name), csvText(row.text),
      ...columns.map(column => Math.round(column.value(row))), Boolean(row.partial)]),
  ];

  return lines.map(cells => `${cells.join(',')}\r\n`).join('');
}

// The byte order mark tells Excel that it is UTF-8.
export function saveCsv(data) {
  const href = URL.createObjectURL(new Blob(['\ufeff', csvOf(data)], { type: 'text/csv' }));

  make('a', { href, download: 'wattr.csv' }).click();
  URL.revokeObjectURL(href);
}
