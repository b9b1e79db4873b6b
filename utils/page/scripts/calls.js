// SPDX-License-Identifier: GPL-2.0-or-later
// The pane's part on the selected work's calls: their text, their latency over time, and the slowest.
import { byId, draw, make, update, withText } from './dom.js';
import { plural, quantity } from './format.js';
import { briefTimeText } from './time.js';

const PERCENTILES = [['p50', 'var(--io)'], ['p99', 'var(--blocked)'], ['longest']];
const LATENCY_HEIGHT = 90;
const LATENCY_MARGIN = 58;

// The scale is logarithmic, since a p99 can be a thousand times the median.
function drawLatency({ axis, points }) {
  const timed = points.filter(point => point.latency), width = byId('latency').clientWidth;
  const low = 10 ** Math.floor(Math.log10(Math.min(...timed.map(point => point.latency[0]))));
  const high = Math.max(10 * low, 10 ** Math.ceil(Math.log10(Math.max(...timed.map(point => point.latency[1])))));
  const x = ms => (LATENCY_MARGIN + (ms - axis.from) / (axis.to - axis.from) * (width - LATENCY_MARGIN)).toFixed(1);
  const y = ns => Math.round(8 + (LATENCY_HEIGHT - 32) * Math.log(high / ns) / Math.log(high / low));
  const line = index => timed.map((point, i) =>
    `${timed[i - 1]?.to === point.from ? 'L' : 'M'}${x(point.from)},${y(point.latency[index])}H${x(point.to)}`).join('');
  const time = (ms, anchor) =>
    draw('text', { x: x(ms), y: LATENCY_HEIGHT - 6, 'text-anchor': anchor }, briefTimeText(ms, axis.from, axis.to));

  return timed.length > 0 && draw('svg', { width, height: LATENCY_HEIGHT, role: 'img', 'aria-label': 'Latency over time' },
    [low, high].map(ns => [
      draw('path', { class: 'grid', d: `M${LATENCY_MARGIN},${y(ns)}H${width}` }),
      draw('text', { x: LATENCY_MARGIN - 6, y: y(ns) + 4, 'text-anchor': 'end' }, quantity(ns, 'ns')),
    ]),
    [0, 1].map(index => draw('path', { class: 'percentile', stroke: PERCENTILES[index][1], d: line(index) })),
    time(axis.from, 'start'), time(axis.to, 'end'));
}

function slowCall(data, call) {
  const key = `${call.at} ${call.ns}`;
  const isOpen = [...byId('slow').children].some(old => old.dataset.key === key && old.open);

  return make('details', { 'data-key': key, open: isOpen && '' },
    make('summary', {},
      make('span', {}, make('b', {}, quantity(call.ns, 'ns')), ` at ${briefTimeText(call.at, data.axis.from, data.axis.to)}`,
        !data.text && make('code', {}, call.text ?? call.name)),
      make('div', {}, withText(call.verdict ?? 'Only its duration is known', call.blamed))),
    make('pre', {}, [call.name, call.text, call.id && `id ${call.id}`, ...call.lines ?? []].filter(Boolean).join('\n')));
}

export function showCalls(data) {
  byId('statement').hidden = !data.text;
  byId('latency').hidden = !data.latency;
  byId('slowest').hidden = !data.slow?.length;
  update('text', data.text);
  update('percentiles', data.latency?.map((ns, i) =>
    make('span', { style: `color: ${PERCENTILES[i][1] ?? 'inherit'}` }, `${PERCENTILES[i][0]} ${quantity(ns, 'ns')}`)));
  update('latency-drawing', data.latency && drawLatency(data));
  update('slow', data.slow?.map(call => slowCall(data, call)));
  update('less-slow', data.nr_less_slow > 0 && `and ${plural(data.nr_less_slow, 'other')}, which wattrctl slow lists`);
}
