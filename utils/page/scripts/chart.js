// SPDX-License-Identifier: GPL-2.0-or-later
// Draws the two stacked charts: the load by group, and the same time by state.
import { colourOf } from './colours.js';
import { byId, draw, make, swatch, update, withText } from './dom.js';
import { largest, total } from './format.js';
import { POWER, STATES, measureOf } from './measures.js';
import { timeTicks } from './time.js';
import { into, link, shown } from './view.js';

const MARGIN = { left: 44, right: 8, top: 8 };
const AXIS_HEIGHT = 32;
const TICK_WIDTH = 76;

// By id, what each chart shows now: { unit, layers, points, stacks, x, y, timeAt }.
export const charts = {};

function loadChart(data) {
  const { groups, stacks } = data.loads[data.show];
  const layers = groups.map(group => ({ ...group, colour: colourOf(group.name) }));
  const isPower = data.show === POWER.key;

  layers.push({ name: 'all other groups', colour: 'var(--rest)' },
    { name: 'untagged, not itemised', colour: 'var(--untagged)' },
    { name: 'idle power', colour: 'var(--idle)' });
  return {
    unit: isPower ? `watts, ${data.energy.source}` : measureOf(data.show).unit,
    layers, points: data.points.filter((_, i) => stacks[i]), stacks: stacks.filter(Boolean),
  };
}

const statesChart = data => ({
  unit: 'threads',
  layers: STATES.map(state => ({ name: state.title, colour: state.colour, show: state.key })),
  points: data.points,
  stacks: data.points.map(point => point.states),
});

function valueTicks(peak, room) {
  const power = 10 ** Math.floor(Math.log10(peak / room));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(size => peak / size <= room + 0.5);

  return Array.from({ length: Math.ceil(peak / step) + 1 }, (_, i) => Number((i * step).toPrecision(3)));
}

// One outline for each run of points, so that nothing is drawn across a gap.
function layerPath({ points, stacks, x, y }, layer) {
  let path = '', top = '', bottom = '';

  points.forEach((point, i) => {
    const below = total(stacks[i].slice(0, layer));
    const [left, right] = [x(point.from), x(point.to)];

    top += `${top ? 'L' : 'M'}${left},${y(below + stacks[i][layer])}H${right}`;
    bottom = `L${right},${y(below)}H${left}${bottom}`;
    if (points[i + 1]?.from !== point.to) {
      path += `${top}${bottom}Z`;
      top = bottom = '';
    }
  });
  return path;
}

function drawTimeAxis({ x }, { from, to }, width, floor) {
  return timeTicks(from, to, (width - MARGIN.left) / TICK_WIDTH).map(({ ms, first, second }) => {
    const place = { x: x(ms), 'text-anchor': x(ms) > width - 24 ? 'end' : 'middle' };

    return draw('g', { class: 'time' },
      draw('path', { class: 'grid', d: `M${x(ms)},${floor}v4` }),
      draw('text', { ...place, y: floor + 15 }, first),
      second && draw('text', { ...place, y: floor + 28 }, second) || null);
  });
}

function drawChart(id, chart, data) {
  const { clientWidth: width, clientHeight: height } = byId(id);
  const { from, to } = data.axis;
  const [inner, floor] = [width - MARGIN.left - MARGIN.right, height - AXIS_HEIGHT];
  const ticks = valueTicks(largest(chart.stacks.map(total)) || 1, floor > 100 ? 4 : 2);
  const x = ms => Number((MARGIN.left + (ms - from) / Math.max(1, to - from) * inner).toFixed(1));
  const y = value => Number((floor - value / largest(ticks) * (floor - MARGIN.top)).toFixed(1));
  const timeAt = left => from + Math.min(1, Math.max(0, (left - MARGIN.left) / inner)) * (to - from);
  const charted = new Set(chart.points);
  const gaps = [...data.gaps, ...data.points.filter(point => !charted.has(point))]
    .map(gap => ({ from: Math.max(from, gap.from), to: Math.min(to, gap.to) }))
    .filter(gap => gap.from < gap.to);

  charts[id] = Object.assign(chart, { x, y, timeAt });
  chart.layers.forEach((layer, i) => {
    layer.used = chart.stacks.some(stack => stack[i]);
  });
  update(`${id}-drawing`, draw('svg', { width, height, 'aria-hidden': 'true' },
    draw('pattern', { id: `${id}-hatch`, width: 6, height: 6, patternUnits: 'userSpaceOnUse' },
      draw('path', { d: 'M0,6L6,0', stroke: 'var(--rest)' })),
    ticks.map(tick => draw('g', {},
      draw('path', { class: 'grid', d: `M${MARGIN.left},${y(tick)}h${inner}` }),
      draw('text', { x: MARGIN.left - 6, y: y(tick) + 4, 'text-anchor': 'end' },
        tick && tick < 0.001 ? tick.toExponential() : String(tick)))),
    drawTimeAxis(chart, data.axis, width, floor),
    chart.layers.map((layer, i) => layer.used &&
      draw('path', { class: 'layer', 'data-group': layer.name, fill: layer.colour, d: layerPath(chart, i) })),
    gaps.map(gap => draw('rect', {
      class: 'gap', fill: `url(#${id}-hatch)`, x: x(gap.from), y: MARGIN.top,
      width: Math.max(2, x(gap.to) - x(gap.from)), height: floor - MARGIN.top,
    }))));
}

function legendEntry(layer) {
  const contents = [swatch(layer.colour), withText(layer.name, layer)];

  return make('li', { 'data-key': layer.name, 'data-group': layer.name },
    layer.where ? link(into(layer.where), {}, contents) : contents);
}

export function showCharts(data) {
  const measures = data.energy.source ? [...STATES, POWER] : STATES;

  byId('charts').hidden = !data.points?.length;
  if (byId('charts').hidden)
    return;
  drawChart('load', loadChart(data), data);
  drawChart('states', statesChart(data), data);
  update('measures', measures.filter(measure => shown.served || data.loads[measure.key]).map(measure =>
    link({ show: measure.key, sort: '', order: '' },
      { 'data-key': measure.key, 'aria-current': measure.key === data.show && 'true' }, measure.title)));
  update('load-unit', charts.load.unit);
  update('legend', charts.load.layers.filter(layer => layer.used).map(legendEntry));
  update('states-legend', STATES.map(state => make('span', {}, swatch(state.colour), state.title)));
}
