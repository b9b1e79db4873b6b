// SPDX-License-Identifier: GPL-2.0-or-later
// Where the selected work's time went, and who is to blame, as "wattrctl why" tells it.
import { make, swatch, update, withText } from './dom.js';
import { percent, quantity, total } from './format.js';
import { STATES, valueOf } from './measures.js';
import { link, shown } from './view.js';

const timeCells = (ns, all) => [make('td', {}, quantity(ns, 'ns')), make('td', {}, percent(ns, all))];

function culpritRow(culprit, verb, all) {
  const name = withText(culprit.name, culprit);

  // A culprit is usually outside the selection, so its filters replace the present ones.  A file may lack it.
  return make('tr', { class: 'culprit', 'data-key': `${verb} ${culprit.name}` },
    make('th', { scope: 'row' }, culprit.where ? `${verb} ` : '',
      culprit.where && shown.served ? link({ where: culprit.where, by: '', find: '', show: '' }, {}, name) : name),
    timeCells(culprit.ns, all));
}

export function showWhy(data) {
  const value = state => valueOf(data, data.total, state.key);
  const states = STATES.filter(state => value(state) || state.key === 'cpu_ns').sort((a, b) => value(b) - value(a));
  const all = total(states.map(value)), kernel = valueOf(data, data.total, 'system_ns');
  const culprits = { runqueue_ns: ['behind', data.waited_for], asleep_ns: ['woken by', data.woken_by] };

  update('verdict', withText(data.verdict ?? '', data.blamed));
  update('why', make('tbody', {}, states.map(state => {
    const [verb, list] = culprits[state.key] ?? [];

    return [
      make('tr', { 'data-key': state.key },
        make('th', { scope: 'row' }, swatch(state.colour),
          shown.served || data.loads[state.key] ? link({ show: state.key, sort: '', order: '' }, {}, state.title) : state.title),
        timeCells(value(state), all)),
      state.key === 'cpu_ns' && kernel > 0 && culpritRow({ name: 'in the kernel', ns: kernel }, '', all),
      list?.map(culprit => culpritRow(culprit, culprit.verb ?? verb, all)),
    ];
  }), data.client_ns > 0 && make('tr', { class: 'faint' },
    make('th', { scope: 'row' }, 'Idle, waiting for a client'), timeCells(data.client_ns, 0))));
}
