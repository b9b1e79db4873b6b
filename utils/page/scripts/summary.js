// SPDX-License-Identifier: GPL-2.0-or-later
// What the page says in words: what changed, the host's totals, and what the figures lack.
import { colourOf } from './colours.js';
import { byId, make, swatch, update, withText } from './dom.js';
import { digits, percent, plural, quantity, total } from './format.js';
import { kindOf, measureOf, valueOf } from './measures.js';
import { briefTimeText, rangeText, withLocalTimes } from './time.js';
import { into, link, rangeView, shown } from './view.js';

const GAPS_LISTED = 5;

function changeSentence(data, change) {
  const { title, unit } = measureOf(change.measure);
  const time = ms => briefTimeText(ms, data.axis.from, data.axis.to).replace(/(:\d\d):00$/, '$1');
  const when = change.lasts ? ` at ${time(change.from)}` : `, ${time(change.from)} to ${time(change.to)}`;
  const isState = change.measure !== 'cpu_ns' && unit === 'threads';
  // A passing change is easier to study alone, and a lasting one beside what came before.  The calls
  // that it held up end just after it, so the range has one more point on either side.
  const range = shown.served && !change.lasts && change.after > change.before &&
    rangeView(data.points.find(point => point.to === change.from)?.from ?? change.from,
      data.points.find(point => point.from === change.to)?.to ?? change.to);
  const name = withText(change.name, change);

  return make('li', { 'data-key': `${change.name} ${change.measure}`, 'data-group': change.name },
    swatch(colourOf(change.name)),
    change.where ? link({ ...into(change.where), show: change.measure, ...range }, {}, name) : name,
    ` ${change.after > change.before ? 'rose' : 'fell'} from ${digits(change.before)} to `,
    make('b', {}, `${digits(change.after)} ${unit}${isState ? ` ${title[0].toLowerCase()}${title.slice(1)}` : ''}`),
    when);
}

const gapLength = gaps => quantity(total(gaps.map(gap => gap.off_ns ?? (gap.to - gap.from) * 1e6)), 'ns');

function gapsText(gaps) {
  const listed = gaps.slice(0, GAPS_LISTED).map(rangeText).join('; ');

  return `${gapLength(gaps)} in ${plural(gaps.length, 'gap')}: ${listed}${gaps.length > GAPS_LISTED ? '; …' : ''}`;
}

function showSources(sources = []) {
  byId('sources').hidden = !sources.length;
  update('source-list', sources.map(source => make('tr', {},
    make('th', { scope: 'row' }, source.host), make('td', {}, rangeText(source)),
    make('td', { class: source.gaps.length > 0 && 'warning' },
      source.gaps.length ? `Not covered: ${gapsText(source.gaps)}` : 'No gaps'))));
}

function showComparison({ earlier, show, ...data }) {
  const amount = ns => quantity(ns, kindOf(data, show));

  update('earlier', earlier && [
    `Before is ${rangeText(earlier)}: ${amount(earlier.total)} in all, against ${amount(valueOf(data, data.total, show))} now. `,
    earlier.scale !== 1 && `The ranges' steps differ in length, so its figures are multiplied by ${digits(earlier.scale)}. `,
    earlier.caveats.map(text => make('span', { class: 'warning' }, `${withLocalTimes(text)} `)),
  ]);
}

export function showSummary(data) {
  const share = ns => percent(ns, data.capacity_ns);

  byId('changes').hidden = !data.points?.length;
  update('changes', data.changes?.length ? data.changes.map(change => changeSentence(data, change)) :
    make('li', { class: 'faint' }, 'No group rose or fell clearly within this range.'));
  update('hints', data.hints.map(hint => make('li', {}, withLocalTimes(hint.text),
    hint.suggestion && [' Did you mean ', link({ [hint.parameter]: hint.value }, {}, hint.suggestion), '?'] || null)));
  update('totals', data.capacity_ns > 0 &&
    `All CPUs: ${share(data.tagged_ns)} tagged, ${share(data.untagged_ns)} untagged, ${share(data.idle_ns)} idle.`);
  update('notes', data.gaps?.length > 0 && make('li', {}, `Not recorded: ${gapsText(data.gaps)}.`),
    data.notes.map(note => make('li', {}, withLocalTimes(note))));
  showComparison(data);
  showSources(data.sources);
}
