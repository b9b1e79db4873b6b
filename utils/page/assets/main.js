// SPDX-License-Identifier: GPL-2.0-or-later

let shown = JSON.parse(byId('data').textContent);

function showSummary(data) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const column = key => counterTotal(data, key);
  const share = ns => data.capacity_ns ? `${percent(ns, data.capacity_ns)} of the CPUs` : '';
  const gaps = data.gaps ?? [];
  const missing = total(gaps.map(gap => Date.parse(gap.to) - Date.parse(gap.from))) * 1e6;
  const tiles = [
    [data.where ? 'Selected CPU time' : 'Tagged CPU time', quantity(column('cpu_ns'), 'ns'), share(column('cpu_ns'))],
    ['Wait', quantity(column('runqueue_ns'), 'ns'), 'in the run queue'],
    ['Untagged', quantity(data.untagged_ns, 'ns'), share(data.untagged_ns)],
    ['Idle', quantity(data.idle_ns, 'ns'), share(data.idle_ns)],
    data.energy.source && ['Energy of tags', quantity(column('energy_uj'), 'uj'), data.energy.source],
    gaps.length && ['Not recorded', quantity(missing, 'ns'), `in ${gaps.length} gap${gaps.length > 1 ? 's' : ''}`],
  ];

  document.title = `${data.host} · wattr`;
  byId('host').textContent = data.host;
  byId('range').textContent = [`${localTime(data.from)} to ${localTime(data.to)} (${zone})`,
    data.by && `by ${data.by}`, data.where && `where ${data.where}`].filter(Boolean).join(' · ');
  byId('totals').replaceChildren(...tiles.filter(Boolean).map(([name, value, remark]) =>
    make('div', {}, make('dt', {}, name), make('dd', {}, value, make('small', {}, remark)))));
  byId('notes').replaceChildren(...data.notes.filter(Boolean).map(note => make('li', {}, note)));
}

// The table goes first: it may bring a scroll bar, which changes the others' width.
function showAll() {
  hideTip();
  showSummary(shown);
  showTable(shown);
  showCharts(shown);
  showFlame(shown);
}

// A long range changes little, and costs the server most.
function refreshLater() {
  setTimeout(refresh, Math.min(Math.max(shown.refresh_ms, 1000, (shown.to - shown.from) / 360), 3600000));
}

async function refresh() {
  try {
    if (!document.hidden) {
      const answer = await fetch(location.href), text = await answer.text();

      if (!answer.ok)
        throw new Error(text);
      shown = JSON.parse(new DOMParser().parseFromString(text, 'text/html').getElementById('data').textContent);
      byId('status').textContent = '';
      showAll();
    }
  } catch (error) {
    byId('status').textContent = `Not up to date: ${error.message}`;
  }
  refreshLater();
}

function goLive() {
  const asked = new URLSearchParams(location.search);

  byId('query').hidden = false;
  for (const input of byId('query').querySelectorAll('input'))
    input.value = asked.get(input.name) ?? shown[input.name] ?? '';
  refreshLater();
}

addEventListener('resize', () => { showCharts(shown); showFlame(shown); });
byId('search').addEventListener('input', () => showTable(shown));
byId('flame-counter').addEventListener('change', event => {
  flame.counter = +event.target.value;
  showFlame(shown);
});
showAll();
if (shown.refresh_ms)
  goLive();
