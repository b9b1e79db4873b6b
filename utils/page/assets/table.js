// SPDX-License-Identifier: GPL-2.0-or-later

const order = { column: null, descending: true };
const breakable = text => text.split(/(?<=,)/).flatMap((part, i) => i ? [make('wbr', {}), part] : part);

function columnsOf(data) {
  const cpu = counterTotal(data, 'cpu_ns');
  const text = (name, key) => ({ name, key, text: true, value: row => row[key] ?? '' });
  const columns = [text('Labels', 'label'), text('Host', 'host'), text('Owner', 'owner')]
    .filter((column, i) => !i || data.rows.some(column.value));

  data.counters.forEach(({ key, name, help, unit }, i) => {
    const value = row => row.values[i];

    if (key === 'cpu_ns' || key === 'runqueue_ns' || data.rows.some(value))
      columns.push({ name: titled(name), key, help, value, show: n => quantity(n, unit) });
    if (key === 'cpu_ns')
      columns.push({ name: 'Share', key: 'share', help: 'of the CPU time in this table', value,
        show: n => percent(n, cpu) });
  });
  return columns;
}

function headingOf(data, column) {
  const direction = order.descending ? 'descending' : 'ascending';
  const click = () => {
    order.descending = order.column === column.key ? !order.descending : !column.text;
    order.column = column.key;
    showTable(data);
    byId(`sort-${column.key}`).focus();
  };

  return make('th', { class: column.text ? 'text' : null, title: column.help ?? null, click,
    'aria-sort': order.column === column.key ? direction : null },
  make('button', { id: `sort-${column.key}` }, column.name));
}

function showTable(data) {
  order.column ??= data.sort;
  const columns = columnsOf(data), wanted = byId('search').value.toLowerCase();
  const { value, text } = columns.find(column => column.key === order.column) ?? columns[0];
  const collator = new Intl.Collator('en', { numeric: true });
  const compare = text ? collator.compare : (a, b) => a - b;
  const rows = data.rows.filter(row => rowName(row).toLowerCase().includes(wanted))
    .sort((a, b) => compare(value(a), value(b)) * (order.descending ? -1 : 1));
  const cell = (row, column) => column.text ?
    make('td', { class: `text ${column.key}` }, ...breakable(column.value(row))) :
    make('td', {}, column.show(column.value(row)));
  const body = make('tbody', {});

  for (const row of rows)
    body.append(make('tr', {}, ...columns.map(column => cell(row, column))));
  byId('table').replaceChildren(
    make('thead', {}, make('tr', {}, ...columns.map(column => headingOf(data, column)))), body);
  byId('row-count').textContent = wanted ? `${rows.length} of ${data.rows.length}` : rows.length;
}
